/* Writes replies to their stream, in the order of the requests. */
#pragma once

#include "dataplane/api/request.h"

/* Writes what is ready and fits, and frees those requests. With no stream, it only frees them. */
void output_advance(struct connection *connection);
