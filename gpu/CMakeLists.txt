file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM sources device/cuda.c kinds/relax/cpu.c worker/main.c)
add_library(engine STATIC ${sources})
target_link_libraries(engine PUBLIC protocol Threads::Threads OpenMP::OpenMP_C
    PRIVATE PkgConfig::libpng PkgConfig::libuv PkgConfig::zlib ${CMAKE_DL_LIBS})
target_link_options(engine INTERFACE LINKER:--build-id) # which ties a checkpoint to its build
set(in_each_precision kinds/relax/cpu.c)

if(with_cuda)
    file(GLOB kernels CONFIGURE_DEPENDS device/*.cu kinds/life/cuda/*.cu kinds/pi/cuda/*.cu kinds/population/cuda/*.cu kinds/tree/cuda/*.cu)
    file(GLOB relax_kernels CONFIGURE_DEPENDS kinds/relax/cuda/*.cu)
    target_sources(engine PRIVATE device/cuda.c ${kernels})
    list(APPEND in_each_precision ${relax_kernels})
    target_compile_definitions(engine PUBLIC GPUSIM_CUDA)
    target_link_libraries(engine PUBLIC CUDA::cudart_static)
endif()

add_library(engine-fp32 OBJECT ${in_each_precision})
target_compile_definitions(engine-fp32 PRIVATE RELAX_SINGLE)
target_link_libraries(engine-fp32 PRIVATE protocol OpenMP::OpenMP_C)
target_sources(engine PRIVATE ${in_each_precision} $<TARGET_OBJECTS:engine-fp32>)

add_executable(gpusim-worker worker/main.c)
target_link_libraries(gpusim-worker PRIVATE engine)
