/* Writes docs/settings.md from the tables that the broker itself reads. */
#pragma once

#include <stdio.h>

void config_reference_print(FILE *to);
