add_library(server STATIC
    janitor.c log.c service.c settings.c
    devices/child.c devices/fleet.c devices/probe.c
    http/address.c http/admission.c http/doors.c http/download.c http/jobs.c http/listener.c http/pause.c
    http/peers.c http/range.c http/reply.c http/router.c http/status.c http/submit.c http/tokens.c
    http/uploads.c http/waiting.c
    jobs/dependents.c jobs/document.c jobs/family.c jobs/needs.c jobs/proposal.c jobs/queue.c jobs/references.c
    jobs/results.c jobs/running.c jobs/scheduler.c jobs/state.c jobs/vetting.c
    store/accounts.c store/database.c store/folders.c store/records.c store/reserve.c store/schema.c store/store.c
    users/identity.c users/users.c)
target_link_libraries(server
    PUBLIC protocol PkgConfig::libuv PkgConfig::libmicrohttpd Threads::Threads
    PRIVATE PkgConfig::gnutls PkgConfig::sqlite3)

add_executable(gpusimd main.c)
target_link_libraries(gpusimd PRIVATE server)
add_dependencies(gpusimd gpusim-worker)
