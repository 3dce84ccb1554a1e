add_library(engine STATIC
    picture_file.c pieces.c simulations.c
    device/cpu.c device/device.c device/sensors.c
    worker/checkpoint_file.c worker/checkpoint_outputs.c worker/checkpoints.c
    worker/gate.c worker/outputs.c worker/runner.c worker/serve.c worker/task.c
    life/bands.c life/compile.c life/cpu.c life/files.c life/in_place.c life/life.c life/paint.c
    life/rle_file.c life/world.c
    pi/cpu.c pi/marsaglia.c pi/pi.c
    population/cpu.c population/normal.c population/poisson.c population/pool.c population/population.c
    population/report.c population/roster.c population/schedule.c population/spectrum.c
    population/spectrum_expected.c population/statistics.c population/trajectories.c
    relax/conjugate.c relax/fields.c relax/host_level.c relax/levels.c relax/multigrid.c relax/network.c
    relax/problem.c relax/program.c relax/relax.c relax/report.c relax/stopping.c relax/sweeps.c relax/tasks.c
    tree/cpu.c tree/files.c tree/forest.c tree/newick.c tree/tree.c)
target_link_libraries(engine PUBLIC protocol Threads::Threads OpenMP::OpenMP_C
    PRIVATE PkgConfig::libpng PkgConfig::libuv PkgConfig::zlib ${CMAKE_DL_LIBS})
set(in_each_precision relax/cpu.c)

if(with_cuda)
    target_sources(engine PRIVATE
        device/cuda.c device/self_test.cu
        life/blocks.cu life/cuda.cu life/reach.cu life/strips.cu life/tiles.cu
        pi/cuda.cu
        population/cuda.cu population/demes.cu population/one_deme.cu
        tree/cuda.cu)
    list(APPEND in_each_precision relax/chip.cu relax/cuda.cu relax/relay.cu relax/seams.cu relax/slabs.cu
        relax/strips.cu relax/varying.cu)
    target_compile_definitions(engine PUBLIC GPUSIM_CUDA)
    target_link_libraries(engine PUBLIC CUDA::cudart_static)
endif()

add_library(engine-fp32 OBJECT ${in_each_precision})
target_compile_definitions(engine-fp32 PRIVATE RELAX_SINGLE)
target_link_libraries(engine-fp32 PRIVATE protocol OpenMP::OpenMP_C)
target_sources(engine PRIVATE ${in_each_precision} $<TARGET_OBJECTS:engine-fp32>)

add_executable(gpusim-worker worker/main.c)
target_link_libraries(gpusim-worker PRIVATE engine)
