add_layer(allocator)
if(NOT GPUSIM_SANITIZE)
    pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
    target_link_libraries(server-allocator PRIVATE PkgConfig::jemalloc)
    target_compile_definitions(server-allocator PRIVATE GPUSIM_JEMALLOC)
endif()

add_layer(base USES protocol-kinds PkgConfig::libuv PkgConfig::libsystemd Threads::Threads)
add_layer(store USES server-base PkgConfig::sqlite3)
add_layer(users USES server-store)
add_layer(monitor USES server-users)
add_layer(jobs USES server-monitor)
add_layer(intake USES server-jobs)

list_subfolders(executors executors)
foreach(executor ${executors})
    add_layer(executors/${executor} USES server-intake)
endforeach()
list(TRANSFORM executors PREPEND server-executors-)

add_layer(http USES ${executors} PkgConfig::libmicrohttpd)
add_layer(api USES server-http)

find_file(CHART_JS NAMES chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
    DOC "Chart.js 3, as the package libjs-chart.js has it")
file(GLOB_RECURSE dashboard_files CONFIGURE_DEPENDS dashboard/*.html dashboard/*.css dashboard/*.js dashboard/*.svg)
embed_assets(server-api DASHBOARD_ASSETS UNDER ${CMAKE_CURRENT_SOURCE_DIR}/dashboard ${dashboard_files} ${CHART_JS})
embed_assets(server-api OPENAPI_ASSETS ${CMAKE_CURRENT_SOURCE_DIR}/api/openapi.yaml)

add_executable(gpusimd main.c)
target_link_libraries(gpusimd PRIVATE server-allocator server-api)
add_dependencies(gpusimd gpusim-worker)
