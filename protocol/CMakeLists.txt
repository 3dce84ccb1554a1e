file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cpp)
add_library(protocol STATIC ${sources})
target_link_libraries(protocol
    PUBLIC PkgConfig::gnutls PkgConfig::jansson PkgConfig::sleef m
    PRIVATE PkgConfig::libpng PkgConfig::libtiff PkgConfig::yaml-0.1 PkgConfig::zlib csv unistring)
