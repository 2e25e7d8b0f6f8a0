python: ["3.13"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.34"] # Kokkos is built against the system's, which is at least this
