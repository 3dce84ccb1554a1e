# embed_assets(TARGET TABLE [BY_PATH] [UNDER FOLDER] FILE...)
#
# Compiles files into a target, as a table of asset.h's rows. BY_PATH names each by its path in the source tree,
# and UNDER names those in FOLDER by their path from there. Any other has its bare name.
function(embed_assets target table)
    cmake_parse_arguments(PARSE_ARGV 2 embed BY_PATH UNDER "")
    set(embed_UNDER "${embed_UNDER}") # defined even if it is not given
    set(rows "")
    foreach(path ${embed_UNPARSED_ARGUMENTS})
        cmake_path(IS_PREFIX embed_UNDER ${path} is_under)
        if(embed_BY_PATH)
            file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${path})
        elseif(embed_UNDER AND is_under)
            file(RELATIVE_PATH name ${embed_UNDER} ${path})
        else()
            cmake_path(GET path FILENAME name)
        endif()
        file(READ ${path} digits HEX)
        string(LENGTH "${digits}" digit_count)
        string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
        string(APPEND rows "{\"${name}\", (const unsigned char[]){${bytes}}, ${digit_count} / 2},\n")
    endforeach()
    file(CONFIGURE OUTPUT ${table}.c @ONLY
        CONTENT "#include \"protocol/base/asset.h\"\nconst asset @table@[] = {\n@rows@{0}};\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${embed_UNPARSED_ARGUMENTS})
    target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${table}.c)
endfunction()
