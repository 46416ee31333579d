#include <cstdio>

#include "../checks.h"

int main() {
  for (const auto& check : circlet::kernels::all_checks()) {
    try {
      check.run();
      std::printf("ok %s\n", check.name);
    } catch (const circlet::Error& error) {
      std::printf("FAILED %s\n", error.what());
    }
  }
  std::puts("done");
}
