#include "ledger.h"

#include <dirent.h>
#include <string.h>
#include <sys/mman.h>

#include "../object.h"
#include "../platform.h"

enum claim {
  VACANT,
  FORGOTTEN,
  CREATED,
  LINKED,             // Someone else's inode, which the run has given another name.
  LINKED_DISPOSABLE,  // The same, from beneath `mutable`.
};

struct inode {
  uint64_t device;
  uint64_t number;
  uint64_t birth;
  enum claim claim;
};

static struct ledger {
  size_t size;
  uint32_t root_count;
  size_t inode_capacity;
  bool has_inodes;
  size_t arrivals_length;
  struct {
    enum claim claim;  // VACANT when nothing is expected.
    struct pw_object object;
    char path[PATH_MAX];
  } expected;
  struct pw_object roots[PW_MAX_MUTABLE];
  struct inode inodes[];  // A hash table. After it come the arrivals, to look at in the end: a claim, a path.
} * ledger;

static char *arrivals(void) { return (char *)(ledger->inodes + ledger->inode_capacity); }

bool create_ledger(size_t region_size) {
  // A step takes more room in the region than in the table; the rest is for paths that grow when resolved.
  size_t size = sizeof *ledger + 2 * region_size;
  ledger = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON | MAP_NORESERVE, -1, 0);
  if (ledger != MAP_FAILED) ledger->size = size;
  return ledger != MAP_FAILED;
}

void unmap_ledger(void) { munmap(ledger, ledger->size); }

void open_ledger(const struct plan *plan) {
  ledger->inode_capacity = 2 * (size_t)plan->header->step_count + 1;
  ledger->root_count = 0;
  const char *list = text_of(plan, plan->header->mutable_roots);
  const char *end = list + plan->header->mutable_roots.length;
  for (; list < end && ledger->root_count < PW_MAX_MUTABLE; list += strlen(list) + 1) {
    ledger->roots[ledger->root_count++] = object_at(list, true);
  }
}

bool is_mutable_root(const struct pw_object *directory) {
  for (uint32_t i = 0; directory->type == PW_TYPE_DIRECTORY && i < ledger->root_count; i++) {
    if (same_object(&ledger->roots[i], directory)) return true;
  }
  return false;
}

static struct inode *slot_of(const struct pw_object *object) {
  if (!ledger->has_inodes) memset(ledger->inodes, 0, ledger->inode_capacity * sizeof *ledger->inodes);
  ledger->has_inodes = true;
  for (size_t at = object->inode * 0x9e3779b97f4a7c15 % ledger->inode_capacity;;
       at = (at + 1) % ledger->inode_capacity) {
    struct inode *slot = &ledger->inodes[at];
    if (slot->claim == VACANT || (slot->number == object->inode && slot->device == object->device))
      return slot;
  }
}

static enum claim claim_on(const char *path, const struct pw_object *object) {
  if (!exists(object) || !ledger->has_inodes) return VACANT;
  const struct inode *slot = slot_of(object);
  return slot->claim >= CREATED && slot->birth == birth_stamp(path) ? slot->claim : VACANT;
}

void forget_inode(const struct pw_object *object) {
  struct inode *slot = slot_of(object);
  if (slot->claim != VACANT) slot->claim = FORGOTTEN;
  for (uint32_t i = 0; i < ledger->root_count; i++) {
    if (same_object(&ledger->roots[i], object)) ledger->roots[i].type = PW_TYPE_UNKNOWN;
  }
}

// Calls `visit` with the path of each entry of a directory, built in the same buffer. True if all gave true.
static bool each_entry(char path[PATH_MAX], bool (*visit)(char path[PATH_MAX])) {
  DIR *directory = opendir(path);
  if (!directory) return false;
  size_t length = strlen(path);
  bool all = true;
  for (struct dirent *entry; (entry = readdir(directory));) {
    if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
    bool fits = length + 1 + strlen(entry->d_name) < PATH_MAX;
    if (fits) strcpy(stpcpy(path + length, "/"), entry->d_name);
    all &= fits && visit(path);
    path[length] = '\0';
  }
  closedir(directory);
  return all;
}

static bool is_created_tree(char path[PATH_MAX]) {
  struct pw_object object = object_at(path, false);
  return claim_on(path, &object) == CREATED &&
         (object.type != PW_TYPE_DIRECTORY || each_entry(path, is_created_tree));
}

bool was_created(const struct place *place, bool whole) {
  char path[PATH_MAX];
  return whole ? is_created_tree(strcpy(path, place->path))
               : claim_on(place->path, &place->object) == CREATED;
}

static bool add_arrival(const struct place *place, enum claim claim) {
  if (place->in_mutable) return true;
  size_t size = 1 + strlen(place->path) + 1;
  if (arrivals() + ledger->arrivals_length + size > (char *)ledger + ledger->size) return false;
  char *arrival = arrivals() + ledger->arrivals_length;
  arrival[0] = (char)claim;
  strcpy(arrival + 1, place->path);
  ledger->arrivals_length += size;
  return true;
}

bool expect_arrival(const struct place *place) { return add_arrival(place, CREATED); }

bool expect_entry(const struct place *place, enum pw_type type, const struct place *source) {
  enum claim claim = !source || was_created(source, false) ? CREATED
                     : source->in_mutable                  ? LINKED_DISPOSABLE
                                                           : LINKED;
  if (!add_arrival(place, claim)) return false;
  strcpy(ledger->expected.path, place->path);
  ledger->expected.object = source ? source->object : (struct pw_object){.type = type};
  ledger->expected.claim = claim;
  return true;
}

static bool looks_new(const char *path, struct pw_object *object) {
  struct stat status;
  add_traits(path, object);
  return lstat(path, &status) == 0 && status.st_uid == geteuid() && !(object->traits & PW_TRAIT_FILLED);
}

bool claim_entry(bool sure) {
  enum claim claim = ledger->expected.claim;
  const char *path = ledger->expected.path;
  const struct pw_object *expected = &ledger->expected.object;
  if (claim == VACANT) return false;
  struct pw_object found = object_at(path, false);
  bool ours = expected->inode ? same_object(&found, expected)
                              : found.type == expected->type && (sure || looks_new(path, &found));
  // An overlay copies the source up before it links, and the copy may have another number.
  if (!ours && !(sure && found.type == expected->type)) return false;
  if (!ours) claim = LINKED;
  // A later link from beneath `mutable` must not make an outside file disposable.
  if (claim_on(path, &found) == VACANT) {
    *slot_of(&found) = (struct inode){found.device, found.inode, birth_stamp(path), claim};
  }
  return true;
}

void stop_expecting(void) { ledger->expected.claim = VACANT; }

// Both give true unless something of ours is still there afterwards.
static bool remove_created(char path[PATH_MAX]) {
  struct pw_object object = object_at(path, false);
  if (claim_on(path, &object) != CREATED) return true;
  if (object.type != PW_TYPE_DIRECTORY) return unlink(path) == 0;
  if (rmdir(path) == 0) return true;
  each_entry(path, remove_created);
  return rmdir(path) == 0;
}

// Such an inode also has names that are not ours, so this is only for a path at which a link was made.
static bool remove_link(const char *path) {
  struct pw_object object = object_at(path, false);
  enum claim claim = claim_on(path, &object);
  if (claim < LINKED) return true;
  // Whatever became of the other names, the user's data must keep one.
  return (claim == LINKED_DISPOSABLE || object.links > 1) && unlink(path) == 0;
}

static uint32_t remove_arrivals(bool links) {
  uint32_t left = 0;
  // Newest first, so that a directory is usually empty by its turn.
  for (char *end = arrivals() + ledger->arrivals_length; ledger->has_inodes && end > arrivals();) {
    for (end--; end > arrivals() && end[-1];) end--;
    if ((end[0] != CREATED) != links) continue;
    const char *path = end + 1;
    // A directory on the way may have been replaced by a link since.
    static struct place place;
    locate(path, false, &place);
    if (place.uncertain || strcmp(place.path, path) != 0) continue;
    left += !(links ? remove_link(path) : remove_created(place.path));
  }
  return left;
}

uint32_t close_ledger(void) {
  claim_entry(false);
  stop_expecting();
  // Links first, since a directory that holds one will not go.
  uint32_t left = remove_arrivals(true);
  left += remove_arrivals(false);
  ledger->arrivals_length = 0;
  ledger->has_inodes = false;
  return left;
}
