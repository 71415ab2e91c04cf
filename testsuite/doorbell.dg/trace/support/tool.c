/* An OMPT tool that prints the device events, without the addresses and numbers that differ from run to run.
   With TOOL_EMI set it takes OpenMP 5.1's callbacks in place of 5.0's.  */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* From the specification, since GCC has no omp-tools.h.  */
enum { TARGET = 8, DATA_OP, SUBMIT, INITIALIZE = 12, FINALIZE, LOAD, TARGET_EMI = 33, DATA_OP_EMI, SUBMIT_EMI };
enum { BEGIN = 1, END };
typedef void (*callback)(void);
typedef callback (*lookup)(const char*);
struct tool {
  int (*initialize)(lookup, int, uint64_t*);
  void (*finalize)(uint64_t*);
  uint64_t data;
};

static const char* const constructs[] = {"", "target", "enter data", "exit data", "update"};
static const char* const operations[] = {"",       "alloc",     "to device",   "from device",
                                         "delete", "associate", "disassociate"};
static int construct_count;

static const char* side(int device) { return device == 0 ? "device" : device < 0 ? "none" : "host"; }

/* LLVM's runtime also starts the devices that the program never uses.  */
static void on_initialize(int device) {
  if (device == 0) puts("0 initialize");
}
static void on_finalize(int device) {
  if (device == 0) puts("99 finalize");
}
static void on_load(int device) { printf("0 load %d\n", device); }

static void on_target(int kind, int endpoint, int device) {
  construct_count += endpoint == BEGIN;
  printf("%d %s of %s on %d\n", construct_count, endpoint == BEGIN ? "begin" : "end", constructs[kind], device);
}
static void print_data_op(int construct, int kind, int from, int to, size_t bytes) {
  printf("%d %s, %s to %s, %zu bytes\n", construct, operations[kind], side(from), side(to), bytes);
}
static void on_data_op(uint64_t target, uint64_t id, int kind, void* from, int from_device, void* to, int to_device,
                       size_t bytes) {
  print_data_op(construct_count, kind, from_device, to_device, bytes);
}
static void on_submit(uint64_t target, uint64_t id, unsigned teams) {
  printf("%d submit %u teams\n", construct_count, teams);
}

/* These find their construct in the data that the runtime keeps for the tool.  */
static void on_target_emi(int kind, int endpoint, int device, void* task, void* target_task, uint64_t* target) {
  on_target(kind, endpoint, device);
  if (endpoint == BEGIN) *target = construct_count;
}
static void on_data_op_emi(int endpoint, void* target_task, const uint64_t* target, uint64_t* id, int kind, void* from,
                           int from_device, void* to, int to_device, size_t bytes) {
  if (endpoint == END) print_data_op((int)*target, kind, from_device, to_device, bytes);
}
static void on_submit_emi(int endpoint, const uint64_t* target, uint64_t* id, unsigned teams) {
  if (endpoint == END) printf("%d submit %u teams\n", (int)*target, teams);
}

static int initialize(lookup find, int initial_device, uint64_t* data) {
  int (*set)(int, callback) = (int (*)(int, callback))find("ompt_set_callback");
  const int emi = getenv("TOOL_EMI") != NULL;
  set(INITIALIZE, (callback)on_initialize);
  set(FINALIZE, (callback)on_finalize);
  set(LOAD, (callback)on_load);
  set(emi ? TARGET_EMI : TARGET, emi ? (callback)on_target_emi : (callback)on_target);
  set(emi ? DATA_OP_EMI : DATA_OP, emi ? (callback)on_data_op_emi : (callback)on_data_op);
  set(emi ? SUBMIT_EMI : SUBMIT, emi ? (callback)on_submit_emi : (callback)on_submit);
  return 1;
}
static void finalize(uint64_t* data) { puts("99 tool finalized"); }

struct tool* ompt_start_tool(unsigned version, const char* runtime) {
  static struct tool tool = {initialize, finalize, 0};
  return &tool;
}
