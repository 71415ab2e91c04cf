/* A tool sees a region's allocation, its launch with the geometry that it really has, and the release. */
/* { dg-do run } */
/* { dg-require gcc } */
/* { dg-options "-fno-openmp -fopenacc" } */
#include <acc_prof.h>

#include "support/openacc-check.h"

static int allocations, releases, starts, ends;
static size_t gangs;

static void on_event(acc_prof_info* profile, acc_event_info* event, acc_api_info* api) {
  CHECK(profile->event_type == event->event_type);
  CHECK(api->device_api == (profile->device_type == acc_device_nvidia ? acc_device_api_cuda : acc_device_api_other));
  if (event->event_type == acc_ev_alloc || event->event_type == acc_ev_free) {
    CHECK(event->data_event.valid_bytes == _ACC_DATA_EVENT_INFO_VALID_BYTES && event->data_event.device_ptr);
    ++*(event->event_type == acc_ev_alloc ? &allocations : &releases);
  } else if (event->event_type == acc_ev_enqueue_launch_start) {
    CHECK(event->launch_event.valid_bytes == _ACC_LAUNCH_EVENT_INFO_VALID_BYTES);
    CHECK(strstr(event->launch_event.kernel_name, "main") && event->launch_event.vector_length >= 1);
    gangs = event->launch_event.num_gangs;
    event->launch_event.tool_info = &starts;
    starts++;
  } else {
    CHECK(event->launch_event.tool_info == &starts && ++ends == starts);
  }
}

int main(void) {
  require_openacc_device();
  const acc_event_t events[] = {acc_ev_alloc, acc_ev_free, acc_ev_enqueue_launch_start, acc_ev_enqueue_launch_end};
  for (int i = 0; i < 4; i++) acc_prof_register(events[i], on_event, acc_reg);

  /* The loop leaves the number of gangs to the runtime, and each of them counts itself. */
  int launched = 0, values[8];
#pragma acc parallel reduction(+ : launched) copyout(values)
  {
    launched += 1;
#pragma acc loop gang
    for (int i = 0; i < 8; i++) values[i] = i;
  }
  CHECK(launched > 1 && values[7] == 7);
  CHECK(starts == 1 && ends == 1 && allocations >= 1 && releases == allocations && gangs == (size_t)launched);

#pragma acc parallel num_gangs(3) copy(launched) async(1)
  launched = 0;
  CHECK(starts == 2 && ends == 2 && gangs == 3);
#pragma acc wait
}
