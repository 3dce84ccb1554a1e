add_library(server STATIC
    janitor.c log.c service.c settings.c systemd.c
    devices/child.c devices/fleet.c devices/probe.c
    http/address.c http/admission.c http/dashboard.c http/doors.c http/download.c http/events.c http/jobs.c
    http/listener.c http/metrics.c http/openapi.c http/pause.c http/peers.c http/range.c http/reply.c
    http/router.c http/status.c http/submit.c http/tokens.c http/uploads.c http/waiting.c
    jobs/dependents.c jobs/document.c jobs/family.c jobs/needs.c jobs/proposal.c jobs/queue.c jobs/references.c
    jobs/results.c jobs/running.c jobs/scheduler.c jobs/state.c jobs/vetting.c
    monitor/monitor.c monitor/news.c monitor/tally.c
    slurm/cluster.c slurm/command.c slurm/dialect.c slurm/following.c slurm/looking.c slurm/packing.c
    slurm/polling.c slurm/sending.c
    store/accounts.c store/database.c store/folders.c store/records.c store/reserve.c store/schema.c store/store.c
    store/submissions.c
    users/identity.c users/users.c)
target_link_libraries(server
    PUBLIC protocol PkgConfig::libuv PkgConfig::libmicrohttpd Threads::Threads
    PRIVATE PkgConfig::gnutls PkgConfig::libsystemd PkgConfig::sqlite3)

include(assets.cmake)
find_file(CHART_JS NAMES chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
    DOC "Chart.js 3, as the package libjs-chart.js has it")
file(GLOB dashboard_files CONFIGURE_DEPENDS dashboard/*.html dashboard/*.css dashboard/*.js dashboard/*.svg)
embed_assets(server DASHBOARD_ASSETS ${dashboard_files} ${CHART_JS})
embed_assets(server OPENAPI_ASSETS ${CMAKE_CURRENT_SOURCE_DIR}/http/openapi.yaml)

add_executable(gpusimd main.c)
target_link_libraries(gpusimd PRIVATE server)
add_dependencies(gpusimd gpusim-worker)
