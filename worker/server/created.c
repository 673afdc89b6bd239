#include "created.h"

#include <dirent.h>
#include <string.h>
#include <sys/mman.h>

#include "../object.h"
#include "../platform.h"

#define MAX_ENTRIES (1 << 20)
#define BUCKETS (1 << 16)
#define PATH_BYTES (1 << 29)

enum claim {
  UNCLAIMED,
  CREATED,
  LINKED,             // Someone else's inode, which the session has given another name.
  LINKED_DISPOSABLE,  // The same, from beneath `mutable`.
};

struct inode {
  uint64_t device;
  uint64_t number;
  uint64_t birth;
  enum claim claim;
  struct inode *next;  // In its bucket.
};

// A path outside `mutable` at which something of ours may be found in the end.
struct name {
  uint32_t path_offset;
  bool is_link;
};

// Only the pages that are used take memory.
static struct created {
  uint32_t root_count;
  uint32_t inode_count;
  uint32_t name_count;
  uint32_t path_bytes;
  struct {
    bool has_name;     // The last of the names is for this attempt.
    enum claim claim;  // UNCLAIMED when no new entry is expected.
    struct pw_object object;
    char path[PATH_MAX];
  } expected;
  struct pw_object roots[PW_MAX_MUTABLE];
  struct inode *buckets[BUCKETS];
  // From here on the pages are given back after a large session.
  _Alignas(4096) struct inode inodes[MAX_ENTRIES];
  struct name names[MAX_ENTRIES];
  char paths[PATH_BYTES];
} * created;

bool map_created(void) {
  created = mmap(NULL, sizeof *created, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON | MAP_NORESERVE, -1, 0);
  return created != MAP_FAILED;
}

void unmap_created(void) { munmap(created, sizeof *created); }

void set_mutable_roots(const struct pw_setup *setup) {
  created->root_count = 0;
  const char *list = get_text(setup, setup->mutable_roots);
  const char *end = list + setup->mutable_roots.length;
  for (; list < end && created->root_count < PW_MAX_MUTABLE; list += strlen(list) + 1) {
    created->roots[created->root_count++] = object_at(list, true);
  }
}

bool is_mutable_root(const struct pw_object *directory) {
  for (uint32_t i = 0; directory->type == PW_TYPE_DIRECTORY && i < created->root_count; i++) {
    if (same_object(&created->roots[i], directory)) return true;
  }
  return false;
}

static struct inode *find_inode(const struct pw_object *object) {
  struct inode *inode = created->inode_count ? created->buckets[object->inode % BUCKETS] : NULL;
  while (inode && (inode->number != object->inode || inode->device != object->device)) inode = inode->next;
  return inode;
}

static void record_inode(const char *path, const struct pw_object *object, enum claim claim) {
  struct inode *inode = find_inode(object);
  if (!inode) {
    struct inode **bucket = &created->buckets[object->inode % BUCKETS];
    inode = &created->inodes[created->inode_count++];
    *inode = (struct inode){.device = object->device, .number = object->inode, .next = *bucket};
    *bucket = inode;
  }
  inode->birth = birth_stamp(path);
  inode->claim = claim;
}

static enum claim find_claim(const char *path, const struct pw_object *object) {
  const struct inode *inode = exists(object) ? find_inode(object) : NULL;
  return inode && inode->birth == birth_stamp(path) ? inode->claim : UNCLAIMED;
}

void forget_inode(const struct pw_object *object) {
  struct inode *inode = find_inode(object);
  if (inode) inode->claim = UNCLAIMED;
  for (uint32_t i = 0; i < created->root_count; i++) {
    if (same_object(&created->roots[i], object)) created->roots[i].type = PW_TYPE_UNKNOWN;
  }
}

// Calls `visit` with the path of each entry of a directory, built in the same buffer. True if all gave true.
static bool visit_entries(char path[PATH_MAX], bool (*visit)(char path[PATH_MAX])) {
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

// No probe writes a byte, so whatever a file holds is somebody else's work.
static bool holds_data(const char *path) {
  struct stat status;
  return lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

static bool is_created_tree(char path[PATH_MAX]) {
  struct pw_object object = object_at(path, false);
  return find_claim(path, &object) == CREATED && !holds_data(path) &&
         (object.type != PW_TYPE_DIRECTORY || visit_entries(path, is_created_tree));
}

bool was_created(const struct place *place, bool whole) {
  char path[PATH_MAX];
  return whole ? is_created_tree(strcpy(path, place->path))
               : find_claim(place->path, &place->object) == CREATED && !holds_data(place->path);
}

static bool add_name(const struct place *place, bool is_link) {
  if (place->in_mutable) return true;
  uint32_t size = (uint32_t)strlen(place->path) + 1;
  if (created->name_count == MAX_ENTRIES || size > PATH_BYTES - created->path_bytes) return false;
  strcpy(created->paths + created->path_bytes, place->path);
  created->names[created->name_count] = (struct name){created->path_bytes, is_link};
  created->path_bytes += size;
  created->name_count++;
  return created->expected.has_name = true;
}

bool expect_moved(const struct place *place) { return add_name(place, false); }

bool expect_new(const struct place *place, enum pw_type type, const struct place *source) {
  enum claim claim = !source || was_created(source, false) ? CREATED
                     : source->in_mutable                  ? LINKED_DISPOSABLE
                                                           : LINKED;
  // The attempt and its control may each make an inode.
  if (created->inode_count + 2 > MAX_ENTRIES || !add_name(place, claim != CREATED)) return false;
  strcpy(created->expected.path, place->path);
  created->expected.object = source ? source->object : (struct pw_object){.type = type};
  created->expected.claim = claim;
  return true;
}

static bool looks_new(const char *path, struct pw_object *object) {
  struct stat status;
  add_traits(path, object);
  return lstat(path, &status) == 0 && status.st_uid == geteuid() && !(object->traits & PW_TRAIT_FILLED);
}

bool claim_expected(bool sure) {
  enum claim claim = created->expected.claim;
  const char *path = created->expected.path;
  const struct pw_object *expected = &created->expected.object;
  if (claim == UNCLAIMED) return false;
  struct pw_object found = object_at(path, false);
  bool ours = expected->inode ? same_object(&found, expected)
                              : found.type == expected->type && (sure || looks_new(path, &found));
  // An overlay copies the source up before it links, and the copy may have another number.
  if (!ours && !(sure && found.type == expected->type)) return false;
  // A later link from beneath `mutable` must not make an outside file disposable.
  if (find_claim(path, &found) == UNCLAIMED) record_inode(path, &found, ours ? claim : LINKED);
  return true;
}

void stop_expecting(void) {
  created->expected.claim = UNCLAIMED;
  // A long session must not fill the record with the names of attempts that left nothing.
  if (created->expected.has_name) {
    uint32_t offset = created->names[created->name_count - 1].path_offset;
    if (object_at(created->paths + offset, false).type == PW_TYPE_ABSENT) {
      created->name_count--;
      created->path_bytes = offset;
    }
  }
  created->expected.has_name = false;
}

// This and the next give true unless something of ours is still there afterwards.
static bool remove_tree(char path[PATH_MAX]) {
  struct pw_object object = object_at(path, false);
  if (find_claim(path, &object) != CREATED) return true;
  if (object.type != PW_TYPE_DIRECTORY) return !holds_data(path) && unlink(path) == 0;
  if (rmdir(path) == 0) return true;
  visit_entries(path, remove_tree);
  return rmdir(path) == 0;
}

// Such an inode also has names that are not ours, so this is only for a path at which a link was made.
static bool remove_link(char path[PATH_MAX]) {
  struct pw_object object = object_at(path, false);
  enum claim claim = find_claim(path, &object);
  if (claim == UNCLAIMED || (claim == CREATED && !holds_data(path))) return true;
  // Whatever became of the other names, the user's data must keep one.
  return (claim == LINKED_DISPOSABLE || object.links > 1) && unlink(path) == 0;
}

// Newest first, so that a directory is usually empty by its turn.
static uint32_t remove_names(bool links) {
  uint32_t left = 0;
  for (uint32_t i = created->name_count; i-- > 0;) {
    if (created->names[i].is_link != links) continue;
    const char *path = created->paths + created->names[i].path_offset;
    static struct place place;
    locate(path, false, NULL, &place);
    // A directory on the way may have been replaced by a symbolic link since.
    if (place.uncertain || strcmp(place.path, path) != 0) continue;
    left += !(links ? remove_link : remove_tree)(place.path);
  }
  return left;
}

uint32_t remove_created(void) {
  claim_expected(false);
  stop_expecting();
  // Links first, since a directory that holds one will not go.
  uint32_t left = remove_names(true);
  left += remove_names(false);

  for (uint32_t i = 0; i < created->inode_count; i++)
    created->buckets[created->inodes[i].number % BUCKETS] = NULL;
  if (created->inode_count > PW_BATCH_STEPS) {
    release_pages(created->inodes, sizeof *created - offsetof(struct created, inodes));
  }
  created->inode_count = created->name_count = created->path_bytes = 0;
  return left;
}
