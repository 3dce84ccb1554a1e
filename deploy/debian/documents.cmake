# Runs on cpack's staged files: Debian wants a copyright file, and its changelog and the manual pages compressed.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
configure_file(${CMAKE_CURRENT_LIST_DIR}/changelog.in ${share}/doc/gpusimd/changelog @ONLY NO_SOURCE_PERMISSIONS)
configure_file(${CMAKE_CURRENT_LIST_DIR}/copyright ${share}/doc/gpusimd/copyright COPYONLY NO_SOURCE_PERMISSIONS)
file(GLOB manual_pages ${share}/man/man*/*)
execute_process(COMMAND gzip -9 --no-name ${share}/doc/gpusimd/changelog ${manual_pages} COMMAND_ERROR_IS_FATAL ANY)
