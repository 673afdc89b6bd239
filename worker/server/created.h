// What a session may change, and what it has created. The supervisor shares this memory, so that it can clean
// up after a server that was killed. No worker can reach it.
#pragma once

#include "../locate.h"
#include "../region.h"

bool map_created(void);
void unmap_created(void);

void set_mutable_roots(const struct pw_setup *setup);
bool is_mutable_root(const struct pw_object *directory);
// Removes what the session added outside `mutable`, and nothing else. Gives how many entries would not go.
uint32_t remove_created(void);

// Whether this session made the inode at that place; with `whole`, also everything beneath it.
bool was_created(const struct place *place, bool whole);
// Its number may now be given to another inode.
void forget_inode(const struct pw_object *object);

// Call one of these before an attempt that may put an entry at a place. False if there is no room to record
// it.
bool expect_moved(const struct place *place);
// For a new inode of that type or, given a `source`, a new name for that one.
bool expect_new(const struct place *place, enum pw_type type, const struct place *source);
// Records the expected entry if it is there and ours. Unless `sure`, it must look brand new.
bool claim_expected(bool sure);
// Call after the attempt and its control.
void stop_expecting(void);
