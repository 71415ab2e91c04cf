/* Stands in for HIP, which numbers the GPU 3 and whose current device is 1. */
#include <stdio.h>

static int current = 1, context, stream;

int hipDeviceGetByPCIBusId(int* device, const char* address) { return *device = 3, address[4] != ':'; }
int hipGetDevice(int* device) { return *device = current, 0; }
int hipSetDevice(int device) { return current = device, 0; }
int hipCtxGetCurrent(void** found) { return *found = &context, 0; }
int hipStreamCreate(void** made) { return *made = &stream, printf("created on %d\n", current), 0; }
int hipStreamSynchronize(void* given) { return printf("synchronised from %d\n", current), given != &stream; }
int hipStreamDestroy(void* given) { return puts("destroyed"), given != &stream; }
