add_layer(base USES PkgConfig::gnutls PkgConfig::jansson PkgConfig::sleef unistring m)
add_layer(formula USES protocol-base)
add_layer(formats USES protocol-formula PkgConfig::libpng PkgConfig::libtiff PkgConfig::yaml-0.1 PkgConfig::zlib csv)
add_layer(job USES protocol-formats)
add_layer(wire USES protocol-job)
add_layer(grid USES protocol-wire)
add_layer(genetics USES protocol-grid)

list_subfolders(kinds kinds)
foreach(kind ${kinds})
    add_layer(kinds/${kind} USES protocol-genetics)
endforeach()

# The list of kinds. Those who use it see no kind's own headers.
list(TRANSFORM kinds PREPEND protocol-kinds-)
add_layer(kinds FLAT USES protocol-genetics HIDES ${kinds})
