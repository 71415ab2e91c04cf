/* Stands in for a libgomp that is newer than any we know. Its constructor greets the plugin as libgomp would. */
#include <dlfcn.h>
#include <stdio.h>

void GOMP_from_the_future(void) {}

__attribute__((constructor)) static void open_plugin(void) {
  void* const plugin = dlopen("libgomp-plugin-gcn.so.1", RTLD_LAZY);
  printf("version %u\n", ((unsigned (*)(void))dlsym(plugin, "GOMP_OFFLOAD_version"))());
}
