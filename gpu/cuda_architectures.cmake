# Which GPUs get machine code. A card with none must compile the PTX at its first start, which takes a minute and
# needs a driver as new as the toolkit. So the default is every card from Turing on that this nvcc knows.
#
# CMAKE_CUDA_ARCHITECTURES=native is the quick build, for this machine's cards alone.

function(all_cuda_architectures result)
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
    # A card also runs the code for an earlier one of its major version: sm_89 takes 86, and sm_103 takes 100.
    foreach(architecture 75 80 86 90 100 120)
        if(known MATCHES "sm_${architecture}\n")
            list(APPEND chosen ${architecture}-real)
            set(latest ${architecture})
        endif()
    endforeach()
    set(${result} ${chosen} ${latest}-virtual PARENT_SCOPE)
endfunction()

# CMake's own `native` needs a card. Without one, this gives the earliest architecture and its PTX.
function(native_cuda_architectures result)
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE cards ERROR_QUIET)
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCHALL "[0-9]+\\.[0-9]\n" capabilities "${cards}")
    foreach(capability ${capabilities})
        string(REGEX REPLACE "[.\n]" "" architecture ${capability})
        if(architecture GREATER_EQUAL 75 AND known MATCHES "sm_${architecture}\n")
            list(APPEND chosen ${architecture}-real)
        endif()
    endforeach()
    if(NOT chosen)
        set(chosen 75)
    endif()
    list(REMOVE_DUPLICATES chosen)
    set(${result} ${chosen} PARENT_SCOPE)
endfunction()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES "$ENV{CUDAARCHS}" CACHE STRING "Empty for every GPU, native, or a list")
endif()
if(NOT CMAKE_CUDA_ARCHITECTURES)
    all_cuda_architectures(CMAKE_CUDA_ARCHITECTURES)
elseif(CMAKE_CUDA_ARCHITECTURES STREQUAL "native")
    native_cuda_architectures(CMAKE_CUDA_ARCHITECTURES)
endif()
message(STATUS "CUDA architectures: ${CMAKE_CUDA_ARCHITECTURES}")
