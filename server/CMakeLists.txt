file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM sources main.c)
add_library(server STATIC ${sources})
target_link_libraries(server
    PUBLIC protocol PkgConfig::libuv PkgConfig::libmicrohttpd Threads::Threads
    PRIVATE PkgConfig::gnutls PkgConfig::libsystemd PkgConfig::sqlite3)

include(base/assets.cmake)
find_file(CHART_JS NAMES chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
    DOC "Chart.js 3, as the package libjs-chart.js has it")
file(GLOB dashboard_files CONFIGURE_DEPENDS dashboard/*.html dashboard/*.css dashboard/*.js dashboard/*.svg)
embed_assets(server DASHBOARD_ASSETS ${dashboard_files} ${CHART_JS})
embed_assets(server OPENAPI_ASSETS ${CMAKE_CURRENT_SOURCE_DIR}/api/openapi.yaml)

add_executable(gpusimd main.c)
target_link_libraries(gpusimd PRIVATE server)
add_dependencies(gpusimd gpusim-worker)
