add_layer(. USES protocol-base PkgConfig::libcurl)

add_executable(gpusimctl main.c)
target_link_libraries(gpusimctl PRIVATE client)
