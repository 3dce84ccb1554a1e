add_layer(device USES protocol-kinds Threads::Threads OpenMP::OpenMP_C PkgConfig::libuv ${CMAKE_DL_LIBS})
if(with_cuda)
    target_compile_definitions(gpu-device PUBLIC GPUSIM_CUDA)
    target_link_libraries(gpu-device PUBLIC CUDA::cudart_static)
endif()

add_layer(runtime USES gpu-device)
target_link_options(gpu-runtime INTERFACE LINKER:--build-id) # which ties a checkpoint to its build

add_layer(grid USES gpu-runtime)
add_layer(genetics USES gpu-grid)

list_subfolders(kinds kinds)
foreach(kind ${kinds})
    add_layer(kinds/${kind} USES gpu-genetics protocol-kinds-${kind})
endforeach()

# What touches the values of relax's fields is compiled a second time, for fp32.
get_target_property(relax_sources gpu-kinds-relax SOURCES)
list(FILTER relax_sources INCLUDE REGEX "/relax/(cpu\\.c$|cuda/)")
add_library(gpu-kinds-relax-fp32 OBJECT ${relax_sources})
target_compile_definitions(gpu-kinds-relax-fp32 PRIVATE RELAX_SINGLE)
target_include_directories(gpu-kinds-relax-fp32 PRIVATE $<TARGET_PROPERTY:gpu-kinds-relax,INCLUDE_DIRECTORIES>)
target_link_libraries(gpu-kinds-relax-fp32 PRIVATE gpu-genetics)
target_sources(gpu-kinds-relax PRIVATE $<TARGET_OBJECTS:gpu-kinds-relax-fp32>)

list(TRANSFORM kinds PREPEND gpu-kinds-)
add_layer(kinds FLAT USES gpu-genetics HIDES ${kinds})
add_layer(worker USES gpu-kinds)

add_executable(gpusim-worker worker/main.c)
target_link_libraries(gpusim-worker PRIVATE gpu-worker)
