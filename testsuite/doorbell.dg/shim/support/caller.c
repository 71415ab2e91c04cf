/* caller LIBRARY FUNCTION...: opens each library as Python would, and prints what its function returns. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  for (int value = 0, i = 1; i + 1 < argc; i += 2) {
    void* library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
    if (!library) return puts(dlerror()), 2;
    printf("%s=%d\n", argv[i + 1], ((int (*)(int*))dlsym(library, argv[i + 1]))(&value));
    fflush(stdout);
  }
}
