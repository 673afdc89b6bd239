// What a run may change, and what it has added. The keeper shares this memory, so that it can clean up
// after a server that was killed. No worker can reach it.
#pragma once

#include "../region.h"
#include "locate.h"

bool create_ledger(size_t region_size);
void unmap_ledger(void);

void open_ledger(const struct plan *plan);
// Removes what the run added outside `mutable`, and nothing else. Gives how many entries would not go.
uint32_t close_ledger(void);

bool is_mutable_root(const struct pw_object *directory);
// Whether this run made the inode at that place; with `whole`, also everything beneath it.
bool was_created(const struct place *place, bool whole);
// Its number may now be given to another inode.
void forget_inode(const struct pw_object *object);

// Call before an attempt that may put an entry at a place. False if the ledger is full.
bool expect_arrival(const struct place *place);
// The same for a new inode of that type or, given a `source`, a new name for that one.
bool expect_entry(const struct place *place, enum pw_type type, const struct place *source);
// Takes the expected entry into the ledger if it is there and ours. Unless `sure`, it must look brand new.
bool claim_entry(bool sure);
void stop_expecting(void);
