file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(gpusimctl ${sources})
target_link_libraries(gpusimctl PRIVATE protocol PkgConfig::libcurl unistring)
