// Calls a kernel that was compiled with the program: c = maximum(a*b + bias, 0).
#include <stdio.h>

#include "dense_layer.h"

int main(void) {
  const float a[2][3] = {{1, 2, 3}, {4, 5, 6}};
  const float b[3][2] = {{1, 0}, {0, 1}, {1, 1}};
  const float bias[2] = {0.5F, -6};
  float c[2][2];
  // The header gives the order: the arrays, the sizes m, n and l, and the threads.
  if (dense_layer_run(&a[0][0], &b[0][0], bias, &c[0][0], 2, 2, 3, 2) != 0) return 1;
  printf("c = %g %g %g %g\n", c[0][0], c[0][1], c[1][0], c[1][1]);
  return 0;
}
