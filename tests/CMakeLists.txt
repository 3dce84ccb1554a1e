pkg_check_modules(criterion REQUIRED IMPORTED_TARGET criterion)

# Tests may include anything.
include_directories(${PROJECT_SOURCE_DIR})

add_library(support STATIC
    support/automata.c support/basics.c support/caller.c support/daemon.c support/footprint.c
    support/images.c support/moments.c support/phylogenies.c support/process.c support/skipping.c)
target_link_libraries(support PUBLIC protocol-kinds PRIVATE Threads::Threads PkgConfig::libcurl PkgConfig::libpng
    PkgConfig::libtiff PkgConfig::zlib)
add_dependencies(support gpusimd gpusimctl)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.c)
add_executable(gpusim-unit-tests support/engine.c support/plain_evolve.c support/plain_population.c
    support/plain_relax.c support/random_models.c ${unit_tests})
target_link_libraries(gpusim-unit-tests PRIVATE support gpu-worker server-api PkgConfig::criterion PkgConfig::libpng
    PkgConfig::sqlite3 gif)

add_executable(gpusim-faulty-worker faulty/gpus.c faulty/worker.c ${PROJECT_SOURCE_DIR}/gpu/worker/main.c)
target_link_libraries(gpusim-faulty-worker PRIVATE gpu-worker)
target_link_options(gpusim-faulty-worker PRIVATE LINKER:--wrap=device_count_gpus,--wrap=device_open)

file(GLOB e2e_tests CONFIGURE_DEPENDS e2e/*.c)
add_executable(gpusim-e2e-tests ${e2e_tests})
target_link_libraries(gpusim-e2e-tests PRIVATE support Threads::Threads PkgConfig::criterion PkgConfig::sqlite3)
target_compile_options(gpusim-e2e-tests PRIVATE -O0) # they only wait, and their assertions are slow to optimise
add_dependencies(gpusim-e2e-tests gpusim-faulty-worker)

add_executable(gpusim-bench bench/backlog.c bench/daemon.c bench/evolve.c bench/diversity.c bench/files.c bench/fit.c
    bench/golly.c bench/life.c bench/life_settling.c bench/main.c bench/pi.c bench/population_cpu.c bench/report.c
    bench/sharing.c bench/slurm.c bench/status.c
    support/plain_population.c ${PROJECT_SOURCE_DIR}/gpu/kinds/population/ops/normal.c)
target_link_libraries(gpusim-bench PRIVATE support Threads::Threads PkgConfig::sqlite3)

file(GLOB soak_tests CONFIGURE_DEPENDS soak/*.c)
add_executable(gpusim-soak ${soak_tests})
target_link_libraries(gpusim-soak PRIVATE support Threads::Threads)

if(with_cuda)
    target_sources(gpusim-faulty-worker PRIVATE faulty/kernel.cu)
    target_sources(gpusim-bench PRIVATE bench/baselines.cu bench/evolve_baselines.cu bench/life_reference.cu bench/population.c bench/relax.c
        bench/relax_baselines.cu bench/porous_baseline.cu bench/relax_shapes.c bench/spectrum.c bench/tree.c bench/tree_baselines.cu)
    target_compile_definitions(gpusim-bench PRIVATE GPUSIM_CUDA)
    target_link_libraries(gpusim-bench PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
endif()

foreach(suite unit e2e)
    add_test(NAME ${suite} COMMAND gpusim-${suite}-tests --verbose WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    # Criterion passes a test whose process leaks or crashes after its last assertion, and a run of no tests.
    set_tests_properties(${suite} PROPERTIES FAIL_REGULAR_EXPRESSION
        "SUMMARY: [A-Za-z]+Sanitizer;during its setup or teardown;Tested: 0 ")
endforeach()

# These drive other programs, such as Chromium and Prometheus, with the system's Python and its packages.
if(NOT GPUSIM_SANITIZE)
    find_program(SYSTEM_PYTEST NAMES pytest-3 pytest)
    file(GLOB system_tests CONFIGURE_DEPENDS system/test_*.py)
    list(TRANSFORM system_tests REPLACE ".*/test_(.*)\\.py$" "\\1")
    foreach(topic ${system_tests})
        add_test(NAME ${topic} COMMAND ${SYSTEM_PYTEST} test_${topic}.py
            WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/system)
        set_tests_properties(${topic} PROPERTIES LABELS system ENVIRONMENT GPUSIM_BUILD=${PROJECT_BINARY_DIR})
    endforeach()
    set_tests_properties(slurm PROPERTIES LABELS "system;slurm" COST 1000) # the longest, so it starts first
endif()

install(TARGETS gpusim-unit-tests gpusim-e2e-tests gpusim-faulty-worker gpusim-bench gpusim-soak
    RUNTIME COMPONENT tests EXCLUDE_FROM_ALL)
add_subdirectory(fuzz)
add_custom_target(suites DEPENDS gpusim-unit-tests gpusim-e2e-tests gpusim-fuzz-replay)
