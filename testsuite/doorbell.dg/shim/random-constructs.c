/* Seeded random sequences of constructs give what a small model of OpenMP's mapping rules says. The stock runtime runs
   the same sequences, which keeps the model honest. */
/* { dg-do run } */
/* { dg-require { gcc } } */
/* { dg-case serial } */
/* { dg-case team } */
#include "check.h"

enum { BUFFERS = 3, N = 96, SEEDS = 6, STEPS = 150, DEEPEST = 3 };

/* Storage that was mapped without a copy holds anything, and so does whatever is computed or copied from it. */
struct memory {
  unsigned value[N];
  char known[N];
};

static struct model {
  struct memory host, device;
  int first, count; /* The mapped section. */
  int references, structured;
} models[BUFFERS];

static unsigned buffers[BUFFERS][N];
static unsigned seed, state, step;

static int pick(int choices) {
  state = state * 1664525 + 1013904223;
  return (state >> 8) % choices;
}

struct section {
  struct model* model;
  unsigned* data;
  int first, count;
};

/* Inside the mapped section if there is one, since anything else is an error. */
static struct section pick_section(int buffer) {
  struct model* model = &models[buffer];
  const int first = model->references ? model->first : 0, count = model->references ? model->count : N;
  const int skipped = pick(2) ? pick(count) : 0;
  return (struct section){model, buffers[buffer], first + skipped,
                          pick(2) ? 1 + pick(count - skipped) : count - skipped};
}

enum { TO = 1, FROM = 2, ALWAYS = 4, DELETE = 8 };

static void copy(struct section s, struct memory* to, const struct memory* from) {
  for (int i = s.first; i < s.first + s.count; i++) to->value[i] = from->value[i], to->known[i] = from->known[i];
}

static void model_enter(struct section s, int type) {
  struct model* m = s.model;
  if (m->references++ == 0) m->first = s.first, m->count = s.count, memset(m->device.known, 0, N);
  if ((type & TO) && (m->references == 1 || (type & ALWAYS))) copy(s, &m->device, &m->host);
}

static void model_exit(struct section s, int type) {
  struct model* m = s.model;
  if (m->references == 0) return;
  m->references = type & DELETE ? 0 : m->references - 1;
  if ((type & FROM) && (m->references == 0 || (type & ALWAYS))) copy(s, &m->host, &m->device);
}

/* NOLINTBEGIN(bugprone-branch-clone): the branches differ in their pragmas. */
#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define SECTION p [first:count]

/* The construct waits for its buffer's earlier ones, and is deferred or not at random. */
#define ORDERED(body, ...)                                   \
  if (pick(2)) {                                             \
    PRAGMA(omp __VA_ARGS__ depend(inout : p[0]) nowait) body \
  } else {                                                   \
    PRAGMA(omp __VA_ARGS__ depend(inout : p[0])) body        \
  }

#define STIR \
  for (int i = first; i < first + count; i++) p[i] = 3 * p[i] + salt;

static void region(struct section s) {
  unsigned *p = s.data, salt = state;
  const int first = s.first, count = s.count, types[] = {0, TO, FROM, TO | FROM, ALWAYS | TO, ALWAYS | TO | FROM};
  const int type = types[pick(6)];
  switch (type) {
    case 0: ORDERED(STIR, target map(alloc : SECTION)) break;
    case TO: ORDERED(STIR, target map(to : SECTION)) break;
    case FROM: ORDERED(STIR, target map(from : SECTION)) break;
    case TO | FROM: ORDERED(STIR, target map(tofrom : SECTION)) break;
    case ALWAYS | TO: ORDERED(STIR, target map(always, to : SECTION)) break;
    default: ORDERED(STIR, target map(always, tofrom : SECTION))
  }
  model_enter(s, type);
  p = s.model->device.value;
  STIR model_exit(s, type);
}

/* Two sections, which may be of one buffer: that mapping then counts one reference. */
static void add(struct section s, struct section t) {
  if (s.model == t.model) t = s;
  /* Other readers may overlap this one, so a buffer that is not mapped is read whole. */
  if (s.model != t.model && !t.model->references) t.first = 0, t.count = N;
  unsigned *p = s.data, *q = t.data;
  const int first = s.first, count = s.count, source = t.first, source_count = t.count;
  ORDERED(p[first] += q[source];, target map(tofrom : SECTION) map(to : q [source:source_count]) depend(in : q[0]))
  model_enter(s, TO);
  if (s.model != t.model) model_enter(t, TO);
  s.model->device.value[first] += t.model->device.value[source];
  s.model->device.known[first] &= t.model->device.known[source];
  if (s.model != t.model) model_exit(t, 0);
  model_exit(s, FROM);
}

static void enter_data(struct section s) {
  unsigned* p = s.data;
  const int first = s.first, count = s.count, types[] = {0, TO, TO, ALWAYS | TO}, type = types[pick(4)];
  switch (type) {
    case 0: ORDERED(, target enter data map(alloc : SECTION)) break;
    case TO: ORDERED(, target enter data map(to : SECTION)) break;
    default: ORDERED(, target enter data map(always, to : SECTION))
  }
  model_enter(s, type);
}

static void exit_data(struct section s) {
  unsigned* p = s.data;
  const int first = s.first, count = s.count, types[] = {0, FROM, FROM, ALWAYS | FROM, DELETE}, type = types[pick(5)];
  if (s.model->structured && (type == DELETE || s.model->references == s.model->structured)) return;
  switch (type) {
    case 0: ORDERED(, target exit data map(release : SECTION)) break;
    case FROM: ORDERED(, target exit data map(from : SECTION)) break;
    case DELETE: ORDERED(, target exit data map(delete : SECTION)) break;
    default: ORDERED(, target exit data map(always, from : SECTION))
  }
  model_exit(s, type);
}

static void update(struct section s) {
  unsigned* p = s.data;
  const int first = s.first, count = s.count;
  if (pick(2)) {
    ORDERED(, target update to(SECTION))
    if (s.model->references) copy(s, &s.model->device, &s.model->host);
  } else {
    ORDERED(, target update from(SECTION))
    if (s.model->references) copy(s, &s.model->host, &s.model->device);
  }
}

static void host_task(struct model* model, unsigned* p) {
  const unsigned salt = state;
#pragma omp task depend(inout : p[0])
  for (int i = 0; i < N; i++) p[i] = salt + i;
  for (int i = 0; i < N; i++) model->host.value[i] = salt + i, model->host.known[i] = 1;
}

static void compare(const struct model* model, unsigned* p) {
#pragma omp taskwait depend(inout : p[0])
  for (int i = 0; i < N; i++) {
    const int mapped = model->references && i >= model->first && i < model->first + model->count;
    if (omp_target_is_present(&p[i], omp_get_default_device()) != mapped ||
        (model->host.known[i] && p[i] != model->host.value[i])) {
      fprintf(stderr, "seed %u, step %u: element %d differs from the model\n", seed, step, i);
      exit(1);
    }
  }
}

static void run_steps(int steps, int depth);

static void data_region(struct section s, int depth) {
  unsigned* p = s.data;
  const int first = s.first, count = s.count;
  compare(s.model, p);
#pragma omp target data map(tofrom : SECTION)
  {
    model_enter(s, TO);
    s.model->structured++;
    run_steps(pick(8), depth + 1);
    compare(s.model, p);
    s.model->structured--;
    model_exit(s, FROM);
  }
}

static void run_steps(int steps, int depth) {
  for (; steps > 0; steps--, step++) {
    /* The last buffer sees no host task, so that its constructs stay chained. */
    const int buffer = pick(BUFFERS), choice = pick(16);
    const struct section s = pick_section(buffer);
    if (choice < 4)
      region(s);
    else if (choice < 6)
      add(s, pick_section(pick(BUFFERS)));
    else if (choice < 8)
      enter_data(s);
    else if (choice < 11)
      exit_data(s);
    else if (choice < 13)
      update(s);
    else if (choice < 14 && buffer != BUFFERS - 1)
      host_task(s.model, s.data);
    else if (choice < 15 || depth == DEEPEST)
      compare(s.model, s.data);
    else
      data_region(s, depth);
  }
}

static void run_seeds(void) {
  for (seed = 1; seed <= SEEDS; seed++) {
    state = seed, step = 0;
    for (int round = 0; round < STEPS / 25; round++) {
      for (int b = 0; b < BUFFERS; b++)
        for (int i = 0; i < N; i++) buffers[b][i] = models[b].host.value[i] = pick(1000), models[b].host.known[i] = 1;
      run_steps(25, 0);
      for (int b = 0; b < BUFFERS; b++) compare(&models[b], buffers[b]);
    }
  }
}

int main(int argc, char** argv) {
  require_device();
  if (is_case(argc, argv, "serial")) {
    run_seeds();
  } else {
#pragma omp parallel num_threads(3)
#pragma omp single
    run_seeds();
  }
}
/* NOLINTEND(bugprone-branch-clone) */
