add_library(protocol STATIC
    csv.c failure.c files.c formula.c json_text.c kind.c memo.c memory.c message.c npy.c npy_read.c number.c
    param_read.c param_write.c picture.c source.c spec.c sweep.c task.c text.c yaml_scalar.c yaml_text.c
    demes/demes.c demes/epochs.c demes/fields.c demes/identifier.c demes/migrations.c demes/model.c
    demes/pulses.c demes/resolver.c
    life/array.c life/formats.c life/hensel.c life/macrocell.c life/pattern.c life/placed.c life/resolve.c
    life/rle.c life/rows.c life/rule.c life/rule_read.c life/spec.c life/suffix.c
    pi/spec.c
    population/conditions.c population/dfe.c population/equilibrium.c population/era.c population/history.c
    population/resolve.c population/sojourn.c population/spec.c population/start.c
    relax/boundary.c relax/field.c relax/geometry.c relax/resolve.c relax/spec.c
    tree/index.c tree/newick.c tree/phylogeny.c tree/spec.c tree/species.c)
target_link_libraries(protocol
    PUBLIC PkgConfig::jansson PkgConfig::sleef m
    PRIVATE PkgConfig::yaml-0.1 PkgConfig::zlib unistring)
