file(GLOB targets CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM targets libfuzzer.c replay.c)
add_library(fuzz_targets STATIC ${targets} ${PROJECT_SOURCE_DIR}/server/http/range.c)
target_link_libraries(fuzz_targets PUBLIC protocol-kinds)

# Compiled in every build, so that the linters see it.
add_library(fuzz_entry OBJECT libfuzzer.c)
target_link_libraries(fuzz_entry PUBLIC fuzz_targets)
if(GPUSIM_SANITIZE MATCHES fuzzer)
    add_executable(gpusim-fuzzer)
    target_link_libraries(gpusim-fuzzer PRIVATE fuzz_entry -fsanitize=fuzzer)
endif()

add_executable(gpusim-fuzz-replay replay.c)
target_link_libraries(gpusim-fuzz-replay PRIVATE fuzz_targets support)
add_test(NAME fuzz-corpus COMMAND gpusim-fuzz-replay ${CMAKE_CURRENT_SOURCE_DIR}/corpus)
