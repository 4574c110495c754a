/* When a leader asks the controller to shrink or grow its in-sync set. */
#pragma once

#include "dataplane/partition/replication/leader.h"

/* Proposes a change if one is due, and sets the leadership's timer for when one may be. */
void isr_review(struct leadership *leadership);

/* A follower has just come to lack records. */
void isr_note_behind(struct progress *progress);

/* A follower has confirmed records. */
void isr_note_progress(struct progress *progress);
