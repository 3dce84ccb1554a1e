/* The readers of species tables, taxonomies and communities, and the status that each row gets. */
#include "tests/unit/tree.h"

static const char TREE[] =
    "((((Aus_a:2,Aus_b:2):4,Bus_a:6):2,Cus_a:8):2,((Dus_a:0,Dus_b:0):7,Eus_a:7)Crown:3);";

/* "name:status" for each row, and "@first-end" in each tree where it is grafted. */
static const char *describe_rows(const phylogeny *tree)
{
    const char *text = "";
    for (const tree_row *row = tree->rows; row < tree->rows + tree->row_count; row++) {
        text = text_of("%s%s:%s", text, tree->labels + row->name, TREE_STATUS_NAMES[row->status]);
        const bool is_grafted = row->tip != TREE_NONE && row->tip >= tree->tip_count;
        for (uint32_t which = 0; is_grafted && which < tree->tree_count; which++) {
            const tree_range clade = phylogeny_clade(tree, which, row->tip - tree->tip_count);
            text = text_of("%s@%u-%u", text, clade.first, clade.end);
        }
        text = text_of("%s ", text);
    }
    return text;
}

static const char *rows_of(const char *newick, const char *species, const char *taxonomy)
{
    return describe_reading((tree_texts){newick, species, .taxonomy = taxonomy}, describe_rows);
}

/* "site:tip,tip," for each site, and "?count:name" for the unknown species. */
static const char *describe_sites(const phylogeny *tree)
{
    const tree_communities *const sites = &tree->communities;
    const char *text = "";
    for (uint32_t site = 0; site < sites->count; site++) {
        text = text_of("%s%s:", text, tree->labels + sites->names[site]);
        for (uint32_t member = sites->starts[site]; member < sites->starts[site + 1]; member++) {
            text = text_of("%s%s,", text,
                           tree->labels + phylogeny_tip_label(tree, tree->kept[sites->members[member]]));
        }
        text = text_of("%s ", text);
    }
    return sites->unknown_count > 0
               ? text_of("%s?%u:%s", text, sites->unknown_count, tree->labels + sites->first_unknown)
               : text;
}

static const char *sites_of(const char *communities)
{
    return describe_reading((tree_texts){TREE, .communities = communities}, describe_sites);
}

Test(species_table, every_way_of_saving_it_gives_its_rows)
{
    static const char *const FORMS[] = {
        "species,genus,family\nAus a,Aus,Aceae\nNus a,,Aceae\nOld name,Cus\n",
        "\"\",\"species\",\"genus\",\"family\"\n\"1\",\"Aus a\",NA,\"Aceae\"\n\"2\",\"Nus a\",NA,\"Aceae\"\n"
        "\"3\",\"Old name\",\"Cus\",NA\n",
        "\xEF\xBB\xBFsep=;\r\nFamily;Notes, or none, if any, so far;SPECIES;Genus\r\nAceae;1,5;Aus "
        "a;\r\n;;;\r\n"
        "Aceae;\"two\r\n#lines; \"\"quoted\"\"\";Nus a;\r\n;;Old name;Cus",
        "\n\t\t\n# a \"comment\nSpecies \tgenus\tfamily\t\t\n Aus a\u00A0\t\tAceae\n#Bus b\n\u00A0Nus a\t\t "
        "Aceae\t\t\t\n"
        "Old name\tCus\t\n\n",
        "\"family\";\"species\";\"genus\"\rAceae;Aus a\rAceae ; \"Nus a\" \r;Old name;Cus\r",
    };
    for (size_t i = 0; i < COUNT_OF(FORMS); i++) {
        assert_text(rows_of(TREE, FORMS[i], NULL), "Aus a:present Nus a:family@4-6 Old name:genus@7-8 ");
    }
}

Test(species_table, each_row_gets_the_first_status_that_fits)
{
    assert_text(
        rows_of(TREE,
                "species,clade,family\nAus_a,Crown\nAus x,Crown\nAus y,Nowhere\nAus_y,Crown\nZus a,,Zaceae\n"
                "Zus a\nNus a,,Crown\n,,Crown\nNA",
                NULL),
        "Aus_a:present Aus x:clade@9-13 Aus y:genus@4-6 Aus_y:duplicate Zus a:unplaced Zus a:duplicate "
        "Nus a:family@9-13 :unplaced :unplaced ");
}

Test(species_table, a_family_is_known_from_the_row_else_the_table_else_the_taxonomy)
{
    static const char TAXONOMY[] =
        "order;Family;Genus\nx;Aceae;Aus\nx;Aceae;Bus\nx;Aceae;Nus\nx;Zaceae;Zo\xEB\n"
        "x;Daceae;Dus\nx;Daceae;Eus\nx;Daceae;Aus\nx;NA;Mus\nx;Aceae;Mus\n";
    assert_text(rows_of(TREE, "species\nNus a\nMus a", TAXONOMY), "Nus a:family@3-7 Mus a:family@3-7 ");
    assert_text(rows_of(TREE, "species,family\nNus a\nNus b,Daceae\nMus a\nCus a,Aceae", TAXONOMY),
                "Nus a:family@9-13 Nus b:family@9-13 Mus a:family@2-8 Cus a:present ");
    assert_text(rows_of(TREE, "species,genus\nNus a\nCus a,Bus", TAXONOMY),
                "Nus a:family@2-8 Cus a:present ");
    assert_text(rows_of(TREE, "species,family\nNus a,Aceae\nNus b,Daceae", TAXONOMY),
                "Nus a:family@3-7 Nus b:family@9-13 ");
}

Test(species_table, namesakes_in_different_families_are_different_genera)
{
    phylogeny tree = read_texts((tree_texts){
        TREE, .species =
                  "species,family\nIndet 1,Aus_a\nIndet 2,Crown\nNus a,Crown\nIndet 3,Aus_a\nIndet 4,Crown"});
    assert_text(describe_rows(&tree), "Indet 1:family@4-5 Indet 2:family@9-13 Nus a:family@9-13 "
                                      "Indet 3:family@4-5 Indet 4:family@9-13 ");
    const char *genera = "";
    for (const tree_species *one = tree.species; one < tree.species + tree.species_count; one++) {
        genera = text_of("%s%s:%u ", genera, tree.labels + one->label, one->genus);
    }
    assert_text(genera, "Indet_1:0 Indet_3:0 Indet_2:1 Indet_4:1 Nus_a:2 ");
    assert_count(tree.new_genus_count, 3);
    phylogeny_free(&tree);
}

Test(species_table, epithets_are_joined_to_their_genera_where_that_finds_a_tip)
{
    assert_text(rows_of(TREE, "Genus,Species\nAus,a\nBus,a\nCus,z\nAus,Aus b", NULL),
                "Aus a:present Bus a:present Cus z:genus@7-8 Aus b:present ");
    assert_text(
        rows_of("(Pan_paniscus:1,Gorilla_gorilla:1);",
                "genus,species\nPan,paniscus\nGorilla,gorilla\nPan,\u00D7nova\nPan,\u00D7 Pan b", NULL),
        "Pan paniscus:present Gorilla gorilla:present Pan \u00D7nova:genus@1-2 \u00D7 Pan b:genus@1-2 ");
    assert_text(rows_of(TREE, "Genus,Species\nCus,sp1", NULL), "sp1:genus@7-8 ");
}

Test(species_table, a_graft_that_begins_as_a_tip_does_is_warned_of)
{
    engine_open(BACKEND_CPU);
    const tree_texts texts = {TREE, .species = "species\nAus a\nAus c L.\nAus b L.\nBus  a"};
    const json_t *const outcome = engine_run(spec_of_texts(texts, 1, 1, ""), 0);
    assert_text(string_at(outcome, "warnings.0.code"), "near_tip");
    assert_contains(string_at(outcome, "warnings.0.detail"), "2 of them, such as \"Aus b L.\"");
}

Test(species_table, the_sign_of_a_hybrid_is_not_its_genus)
{
    assert_text(rows_of("((x_Aus_a:1,x_b:1):1,xus_a:2);",
                        "species\n\u00D7 Aus b\n\u00D7Aus c\nAus d\nx Nus a\nx c\nxus b\n\u00D7", NULL),
                "\u00D7 Aus b:genus@2-3 \u00D7Aus c:genus@2-3 Aus d:genus@2-3 x Nus a:unplaced x c:genus@3-4 "
                "xus b:genus@4-5 \u00D7:unplaced ");
}

/* Nodes 3 to 3 + `own` are the clade of Aus, and its stray is among `others` of another family. */
static const char *with_a_stray(int own, int others)
{
    const char *aus = "Aus_0:1";
    for (int tip = 1; tip < own; tip++) {
        aus = text_of("%s,Aus_%d:1", aus, tip);
    }
    const char *cus = "Aus_stray:1";
    for (int tip = 0; tip < others; tip++) {
        cus = text_of("%s,Cus_%d:1", cus, tip);
    }
    return rows_of(text_of("((Bus_a:2,(%s):1):1,Unknown_a:3,(%s):2);", aus, cus), "species\nNus a",
                   "genus,family\nAus,Aceae\nBus,Aceae\nNus,Aceae\nCus,Caceae");
}

Test(species_table, a_stray_tip_does_not_stretch_a_family_over_others)
{
    assert_text(with_a_stray(8, 11), "Nus a:family@2-12 ");
    assert_text(with_a_stray(30, 40), "Nus a:family@2-34 ");
    assert_text(with_a_stray(8, 10), "Nus a:family@1-25 "); /* the family is not outnumbered */
    assert_text(with_a_stray(7, 11), "Nus a:family@1-25 "); /* the stray is over 10% of it */
}

Test(species_table, what_a_list_is_refused_for_is_placed_as_near_as_can_be)
{
    assert_text(rows_of(TREE, "species\nDus c", NULL), "Dus c:genus@9-12 ");
    assert_text(rows_of("((((A_a:0,B:0):0,C:0):0,D:1):1,E:2);", "species\nA b", NULL), "A b:genus@2-8 ");
    assert_text(rows_of("(A_a:0,B:0);", "species\nA b", NULL), "A b:unplaced ");
    assert_text(rows_of("((A_a:1,B:1)A:1,(C:1,D:1)A:1);", "species,clade\nA b\nX,A", NULL),
                "A b:genus@2-3 X:clade@2-3 ");
    assert_text(rows_of("((A_a:1,B:1)H:1,C:2);((A_a:1,C:1):1,B:2);", "species,clade\nA b,H", NULL),
                "A b:genus@2-3@7-8 ");
}

Test(species_table, a_fault_is_refused_with_its_line)
{
    static const char *const CASES[][3] = {
        {"species\n", NULL, "invalid (species) species: the table lists no species"},
        {"species,Species\nA,B", NULL, "line 1: columns 1 and 2 are both headed species"},
        {"species,genus\n\nAus c, L.,Aus", NULL, "line 3: the row has 3 cells, but the header has 2"},
        {"\"species\"\n\"1\"\t\"Aus c\"", NULL, "line 2: the row has 2 cells, but the header has 1"},
        {"species,notes\nAus c,\"open\nAus d,x\n", NULL, "line 2: cell 2 has a stray or unclosed quote"},
        {"species,notes\nAus c,\"5\" tall\nAus d,\"x\"\n", NULL, "line 2: cell 2 has a stray"},
        {"species\n\"Aus\nc\"", NULL, "cannot hold U+000A"},
        {"species\nAus \x1B[2Jc", NULL, "cannot hold U+001B"},
        {"species\nAus m\xFClleri", NULL, "line 2: \"Aus m?lleri\" has byte 0xFC (not UTF-8)"},
        {"species\n\u201CAus a\u201D", NULL, "begins with U+201C"},
        {"My flora\nspecies,genus\nAus c,Aus", NULL, "a table's first row has a column headed species"},
        {"species\nAus c", "", "invalid (taxonomy) taxonomy: the file holds no table"},
        {"species\nAus c", "genus,order\nAus,Ales", "has no column headed family"},
        {"X Aus", "genus,family\nAus,Aceae", "invalid (taxonomy) taxonomy needs species to be a table"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_contains(rows_of(TREE, CASES[i][0], CASES[i][1]), CASES[i][2]);
    }
    assert_contains(rows_of(TREE, text_of("species\n%04001d", 1), NULL),
                    "too_large (species) species: line 2");
    assert_contains(describe_reading((tree_texts){TREE, "species\nZus a", .prunes = true}, describe_rows),
                    "invalid (keep) keep leaves no tip");
}

Test(communities, every_way_of_saving_them_gives_their_species)
{
    static const char *const FORMS[] = {
        "site,Aus_a,Bus_a,Cus_a\n#1,1,0,2\nwet,0,0,0\n",
        "\"\",\"Aus a\",\"Bus a\",\"Cus a\"\n\"#1\",1e-04,NA,12\n\"wet\",-1,0.0,NA\n",
        "\"\";\"Aus a\";\"Bus a\";\"Cus a\"\r\n\"#1\";0,5;0,00;1.234,5\r\n\"wet\";0;0;0\r\n;;;\r\n",
        "plot, by year\tAus a\tBus a\tCus a\t\t\n#1\t15%\t\t1,200\t\t\nwet\t\t\t",
        ",Aus_a,Bus_a,Cus_a\n#1,TRUE,FALSE,True\nwet,FALSE,FALSE,FALSE\n",
        "site,Aus_a,Absent,Cus_a,Aus a\n#1,1,0,1,1\nwet,0,0,0,0\n",
    };
    for (size_t i = 0; i < COUNT_OF(FORMS); i++) {
        assert_text(sites_of(FORMS[i]), "#1:Aus_a,Cus_a, wet: ");
    }
    assert_text(sites_of("s,Y,Aus.z,Bus_a,Z\none,0,1,1,1\ntwo,0,1,0,0"), "one:Bus_a, two: ?2:Aus.z");
}

Test(communities, a_header_may_be_longer_than_any_buffer)
{
    assert_text(sites_of(text_of("site;%100000s;Cus_a\none;0;1", "Aus_a")), "one:Cus_a, ");
}

Test(communities, a_fault_is_refused_with_its_line)
{
    static const char *const CASES[][2] = {
        {"site,Aus_a\n", "invalid (communities) communities: the table has no sites"},
        {"Survey of 2020\nsite,Aus_a\none,1", "line 1: the first row must name the species"},
        {"Aus_a,Bus_a\n1,0", "the first column must name the sites, but the species \"Aus_a\" heads it"},
        {"site,Aus.a\none,1", "\"Aus.a\" has dots where its tip has spaces; in R,"},
        {"\"Aus a\" \"Bus a\"\n\"one\" 1 0", "separate cells by tabs, commas or semicolons"},
        {"site,Aus_a,Bus_a\none,1,yes", "line 2: the cell for \"Bus_a\" must be a number"},
        {"site,Aus_a,Bus_a\none,1,0\ntwo,1", "line 3: the row has 2 cells, but the header has 3"},
        {"site,Aus_a,Bus_a\none,0,5,1", "line 2: the row has 4 cells"},
        {"site,Aus_a,,Bus_a\none,1,1,1", "column 3 has a number, but no species heads it"},
        {"site,Aus_a\n\x1B]0;x\a,1", "cannot hold U+001B"},
        {"site,Aus_a\nS\xE3o Paulo,1", "not UTF-8"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_contains(sites_of(CASES[i][0]), CASES[i][1]);
    }
}

Test(species_table, a_key_that_does_not_apply_is_refused)
{
    static const char *const CASES[][2] = {
        {"'tree':'(A:1);','keep':'species'", "keep does not apply without species"},
        {"'tree':'(A:1);','taxonomy':'genus,family'", "taxonomy does not apply without species"},
        {"'nodes':3,'communities':'site,A'", "communities does not apply without a tree"},
        {"'tree':'(A:1);','species':'X A','files':['species.csv']", "species is not a table"},
        {"'tree':'(A:1);','files':['communities.csv']", "has no communities"},
    };
    engine_open(BACKEND_CPU);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const json_t *const outcome = engine_try(text_of("{'kind':'tree','replicas':1,%s}", CASES[i][0]));
        assert_contains(string_at(outcome, "error.detail"), CASES[i][1]);
    }
}
