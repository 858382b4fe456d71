name: c
description: C and C++ compilers, the linker and make

exec:
  allow: [cc, c++, gcc, g++, clang, clang++, as, ld, ar, ranlib, make, sh, /usr/lib/gcc, /usr/libexec/gcc]
