#include <stdio.h>

int on_device(void);

int main(void) { printf("on_device=%d\n", on_device()); }
