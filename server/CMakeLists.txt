add_library(server STATIC
    janitor.c log.c service.c settings.c
    devices/child.c devices/fleet.c devices/probe.c
    http/address.c http/download.c http/jobs.c http/listener.c http/range.c http/reply.c http/router.c
    http/status.c http/submit.c http/uploads.c http/waiting.c
    jobs/dependents.c jobs/document.c jobs/needs.c jobs/queue.c jobs/scheduler.c jobs/state.c jobs/vetting.c
    store/database.c store/folders.c store/records.c store/schema.c store/store.c)
target_link_libraries(server
    PUBLIC protocol PkgConfig::libuv PkgConfig::libmicrohttpd Threads::Threads
    PRIVATE PkgConfig::gnutls PkgConfig::sqlite3)

add_executable(gpusimd main.c)
target_link_libraries(gpusimd PRIVATE server)
add_dependencies(gpusimd gpusim-worker)
