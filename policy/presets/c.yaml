# The base already lets a compiler work, so this matters only with exec.allow.
name: c
description: C and C++ compilers, the linker and make, for a policy with exec.allow

exec:
  allow:
    - "{cc,c++,cpp,gcc,g++,clang,clang++}"
    - "{as,ld,ar,ranlib,nm,strip,objcopy}"
    - "{make,cmake,ninja,pkg-config,sh}"
    - /usr/lib/gcc # cc1 and collect2
    - /usr/libexec/gcc
