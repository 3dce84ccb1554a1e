include(kernel_headers.cmake)

add_layer(device USES protocol-kinds Threads::Threads OpenMP::OpenMP_C PkgConfig::libuv ${CMAKE_DL_LIBS})
embed_kernel_headers(gpu-device PRELUDE_HEADERS device/compiler)
if(with_cuda)
    target_compile_definitions(gpu-device PUBLIC GPUSIM_CUDA)
    target_link_libraries(gpu-device PUBLIC CUDA::cudart_static)
endif()

add_layer(runtime USES gpu-device HIDES gif)
target_link_options(gpu-runtime INTERFACE LINKER:--build-id) # which ties a checkpoint to its build

add_layer(grid USES gpu-runtime)
add_layer(genetics USES gpu-grid HIDES PkgConfig::stb)
find_file(PLOT_FONT NAMES DejaVuSans.ttf PATHS /usr/share/fonts/truetype/dejavu REQUIRED
    DOC "The font of plots, which is compiled in. The package fonts-dejavu-core has it")
target_compile_definitions(gpu-genetics PRIVATE PLOT_FONT_PATH="${PLOT_FONT}")

list_subfolders(kinds kinds)
foreach(kind ${kinds})
    add_layer(kinds/${kind} USES gpu-genetics protocol-kinds-${kind})
    string(TOUPPER ${kind}_KERNEL_HEADERS table)
    embed_kernel_headers(gpu-kinds-${kind} ${table} kinds/${kind}/nvrtc)
endforeach()

# What touches the values of a grid's fields is compiled a second time, for fp32. PATTERN matches those files.
function(compile_for_fp32 kind pattern)
    set(layer gpu-kinds-${kind})
    get_target_property(sources ${layer} SOURCES)
    list(FILTER sources INCLUDE REGEX "/kinds/${kind}/(${pattern})")
    add_library(${layer}-fp32 OBJECT ${sources})
    target_compile_definitions(${layer}-fp32 PRIVATE REAL_IS_SINGLE)
    target_include_directories(${layer}-fp32 PRIVATE $<TARGET_PROPERTY:${layer},INCLUDE_DIRECTORIES>)
    target_link_libraries(${layer}-fp32 PRIVATE gpu-genetics)
    target_sources(${layer} PRIVATE $<TARGET_OBJECTS:${layer}-fp32>)
endfunction()

compile_for_fp32(relax "cpu\\.c$|cuda/")
compile_for_fp32(evolve "cpu/|cuda/|reports/")

# Neither changes a value. Without them a loop with a choice or a root in it is not vectorised.
foreach(layer gpu-kinds-evolve gpu-kinds-evolve-fp32 gpu-kinds-population)
    target_compile_options(${layer} PRIVATE "$<$<COMPILE_LANGUAGE:C>:-fno-math-errno;-fno-trapping-math>")
endforeach()

list(TRANSFORM kinds PREPEND gpu-kinds-)
add_layer(kinds FLAT USES gpu-genetics HIDES ${kinds})
add_layer(worker USES gpu-kinds)

add_executable(gpusim-worker worker/main.c)
target_link_libraries(gpusim-worker PRIVATE gpu-worker)
