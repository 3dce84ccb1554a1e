cmake_minimum_required(VERSION 3.24)
project(gpusimd VERSION 0.2.0 LANGUAGES C CXX)

option(GPUSIM_CUDA "Build the GPU back end, if nvcc is found" ON)
option(GPUSIM_TESTS "Build the tests and the benchmark" OFF)
option(GPUSIM_WERROR "Treat warnings as errors" OFF)
set(GPUSIM_SANITIZE "" CACHE STRING "Sanitizers for the C code, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_LINKER_PREFERENCE_PROPAGATES OFF) # link with the C compiler, whose sanitizers are in use
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_definitions(_GNU_SOURCE GPUSIM_VERSION="${PROJECT_VERSION}")

# Contraction is off on both back ends: a fused multiply-add would make their results differ.
set(c_options -ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes
    -Wmissing-prototypes -Wformat=2)
set(cuda_options --fmad=false -Xcompiler=-Wall,-Wextra,-ffp-contract=off)
if(GPUSIM_WERROR)
    list(APPEND c_options -Werror)
    list(APPEND cuda_options --Werror=all-warnings -Xcompiler=-Werror)
endif()
if(GPUSIM_SANITIZE)
    list(APPEND c_options -fsanitize=${GPUSIM_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${GPUSIM_SANITIZE})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_options}>" "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options}>")

if(GPUSIM_CUDA)
    find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(GPUSIM_CUDA AND CMAKE_CUDA_COMPILER)
    set(with_cuda ON)
    include(gpu/cuda_architectures.cmake)
    set(CMAKE_CUDA_STANDARD 17)
    enable_language(CUDA)
    find_package(CUDAToolkit REQUIRED)
elseif(GPUSIM_CUDA)
    message(NOTICE "nvcc was not found, so this build is CPU-only.")
endif()

find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(PkgConfig REQUIRED)
foreach(library gnutls jansson libcurl libmicrohttpd libpng libsystemd libuv sleef stb yaml-0.1 zlib)
    pkg_check_modules(${library} REQUIRED IMPORTED_TARGET ${library})
endforeach()
pkg_check_modules(sqlite3 REQUIRED IMPORTED_TARGET sqlite3>=3.38) # for the ->> operator
pkg_check_modules(libtiff REQUIRED IMPORTED_TARGET libtiff-4>=4.5) # for errors and limits of each open file

# add_layer(FOLDER [FLAT] [USES TARGET...] [HIDES TARGET...])
#
# Makes a library of the sources under FOLDER, but for a main.c. It is named after its path: gpu/kinds/pi gives
# gpu-kinds-pi. Its include path is not the source tree, but a folder with a symbolic link to its own files, so
# it can include only itself and what it USES. Its users inherit what it USES, and not what it HIDES.
# FLAT leaves out the subfolders, which are layers of their own.
function(add_layer folder)
    cmake_parse_arguments(PARSE_ARGV 1 layer FLAT "" "USES;HIDES")
    get_filename_component(folder ${folder} ABSOLUTE)
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${folder})
    string(REPLACE / - target ${path})

    if(layer_FLAT)
        file(GLOB files CONFIGURE_DEPENDS ${folder}/*.[ch])
        set(visible ${files})
    else()
        file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.cpp ${folder}/*.cu)
        set(visible ${folder})
    endif()

    set(include_folder ${PROJECT_BINARY_DIR}/include/${target})
    foreach(original ${visible})
        file(RELATIVE_PATH link ${PROJECT_SOURCE_DIR} ${original})
        cmake_path(GET link PARENT_PATH parent)
        file(MAKE_DIRECTORY ${include_folder}/${parent})
        file(CREATE_LINK ${original} ${include_folder}/${link} SYMBOLIC)
    endforeach()

    list(FILTER files EXCLUDE REGEX "(\\.h|/main\\.c)$")
    if(NOT with_cuda)
        list(FILTER files EXCLUDE REGEX "(\\.cu|/cuda\\.c)$")
    endif()
    if(files)
        add_library(${target} STATIC ${files})
        target_include_directories(${target} PUBLIC ${include_folder})
        target_link_libraries(${target} PUBLIC ${layer_USES} PRIVATE ${layer_HIDES})
    else()
        add_library(${target} INTERFACE)
        target_include_directories(${target} INTERFACE ${include_folder})
        target_link_libraries(${target} INTERFACE ${layer_USES})
    endif()
endfunction()

# The names of the folders in FOLDER that have sources.
function(list_subfolders result folder)
    file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${folder}/*/*.c)
    list(TRANSFORM sources REPLACE "/.*" "")
    list(REMOVE_DUPLICATES sources)
    set(${result} ${sources} PARENT_SCOPE)
endfunction()

include(protocol/base/asset.cmake)

# So that no layer waits to be compiled until those that it uses are.
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)

add_subdirectory(protocol)
add_subdirectory(gpu)
add_subdirectory(server)
add_subdirectory(client)
add_subdirectory(deploy)
if(GPUSIM_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
