/* The readers of Newick, of NEXUS and of the list of species. */
#include "tests/unit/tree.h"

static const char APES[] =
    "((Pan_paniscus:2,'Homo sapiens':2)Great_apes:3,(A:0,B:0)Flat:1,(C:1,D:1)9:1,(E:1)9:2);";

/* "label<parent:length" for each node but the first. */
static const char *describe_nodes(const phylogeny *tree)
{
    const char *text = "";
    for (uint32_t k = 1; k < tree->node_count; k++) {
        const tree_node *const node = &tree->nodes[k];
        text = text_of("%s%s<%u:%g ", text, tree->labels + node->label, node->parent, node->length);
    }
    return text;
}

/* "name@first-end" for each species in each tree. */
static const char *describe_species(const phylogeny *tree)
{
    const char *text = "";
    for (uint32_t k = 0; k < tree->species_count; k++) {
        for (uint32_t which = 0; which < tree->tree_count; which++) {
            const tree_range clade = phylogeny_clade(tree, which, k);
            text =
                text_of("%s%s@%u-%u ", text, tree->labels + tree->species[k].label, clade.first, clade.end);
        }
    }
    return text;
}

static const char *reading_of(const char *newick, const char *species)
{
    return describe_reading((tree_texts){newick, .species = species},
                            species != NULL ? describe_species : describe_nodes);
}

Test(newick, every_way_of_saving_a_tree_gives_its_nodes)
{
    static const char *const FORMS[] = {
        "((A b:1,d'x:0.25)G:0,C:20);",
        "(('A b':1,'d''x':0.25)'G':0,C:20)",
        "\xEF\xBB\xBF\r\n(\r\n\t(A b : 1 ,\r\n d'x:2.5E-1\r\n) G:0,C:2e1)root:-5;\r\n\r\n",
        "((\"A b\":1,\"d'x\":0.25)\"G\":0,C:20);",
        "((((A b:1,d'x:0.25)G:0,C:20)):7);",
        "((A b:1,d'x:0.25)G:0.95:-0.0,C::20):NaN;",
        " 3  1\n\n((A \nb:1,d'\nx:0.2\n5)G\n  :0,C:2\n0\n\t);",
        "((A b\u00A0:1,\u00A0d'x:0.25)G:-0.002,C:20);",
        "[&R] ((A b[it's; (odd)]:1[a [nested] one],d'x:[&&NHX:S=x].25)G:0,C:+20):0.0; [end]",
    };
    for (size_t i = 0; i < COUNT_OF(FORMS); i++) {
        assert_text(reading_of(FORMS[i], NULL), "G<0:0 A b<1:1 d'x<1:0.25 C<0:20 ");
    }
    assert_text(reading_of("(\"a;\"\"b\":1,c\"d\":1);", NULL), "a;\"b<0:1 c\"d\"<0:1 ");
    assert_text(reading_of("((A:1)G:2)R;", NULL), "G<0:2 A<1:1 ");
    assert_text(reading_of("((A:1));", NULL), "A<0:1 ");
}

Test(newick, a_fault_is_refused_with_its_label_or_position)
{
    static const char *const CASES[][2] = {
        {"", "no tree"},
        {"apes.nwk", "@FILE"},
        {"\xFF\xFE(", "UTF-16"},
        {"(A:1,\n\xC3\xA9:-0.02);", "line 2, column 8: the length of \"\xC3\xA9\" is -0.02"},
        {"(A:1,B);", "\"B\" has no length"},
        {"((A:1,B:1),C:1);", "the clade that begins with \"A\" has no length"},
        {"(A:1,:1);", "column 6: a tip has no name"},
        {"(A:1,B:1,);", "a tip has no name"},
        {"(A:1,B:0,5);", "\"5\" has no length"},
        {"(A:1 B:1);", "must be a number, not \"1 B\""},
        {"(A:1,B:nan);", "\"B\" has no length"},
        {"(A:1,B:inf);", "must be a number"},
        {"(A:1,B:-0.00011);", "invalid (tree) tree: line 1, column 16: the length of \"B\""},
        {"(((A:1,B:1)):1,C:1);", "column 12: the clade that begins with \"A\" has no length"},
        {"(A:1,B:\u22121);", "not \"<U+2212 MINUS SIGN>1\""},
        {"(A:1,\u201CB\u201D:1);", "column 6: a name begins with U+201C LEFT DOUBLE QUOTATION MARK"},
        {"(A:1,M\xFCller:1);", "byte 0xFC (not UTF-8)"},
        {"(A:1,B:1);\u200B", "U+200B ZERO WIDTH SPACE follows"},
        {"(A:1,\"B:1);", "no closing double quote"},
        {"(A:1,chr1:5-9:1);", "not \"5-9\""},
        {"(A:1,B:1e31);", "from 0 to 1e+30"},
        {"((A:1,B:1)(C:1):1);", "must follow the clade that begins with \"A\", not '('"},
        {"(A:1,B:1:2:3);", "a ',' or ')' must follow \"B\""},
        {"((A:1,B:1):1,C:2;", "cut short"},
        {"((A:1,B:1):1,", "cut short"},
        {"(A:1,B:1):1,C:2);", "a '(' may be missing"},
        {"(A:1,'B:1);\n", "no closing apostrophe"},
        {"(A:1[,\nB:1);", "opens on line 1"},
        {"(A:1,B:1)\n(A:1,B:1)", "a ';' may be missing"},
        {"(A:1,B:1);\n(A:1,C:1);", "line 2, column 6: tree 2 has the tip \"C\", which the first lacks"},
        {"(A:1,B:1,C:1);\n(A:1,C:1);", "line 2, column 1: tree 2 lacks the tip \"B\""},
        {"(A:1,B:1);(A:1,B:1,A:1);", "two tips of tree 2 are named \"A\""},
        {"(A:1,B:1);(A:1,B:", "cut short"},
        {"(A:1,B\xC2\x9B:1);", "cannot hold U+009B"},
        {"(A_b:1,(C:1,'A b':2):1);", "two tips are named \"A b\""},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_contains(reading_of(CASES[i][0], NULL), CASES[i][1]);
    }
    assert_contains(reading_of(text_of("(%04001d:1);", 1), NULL),
                    "too_large (tree) tree: line 1, column 4003: a label may have at most 4000 bytes");
    assert_text(reading_of(text_of("(A:1\n%5000s", ");"), NULL), "A<0:1 ");
    assert_contains(reading_of(memset(text_of("%*s", TREE_MAX_NODES, ""), '(', TREE_MAX_NODES), NULL),
                    "too_large");
}

Test(newick, a_tree_that_is_cut_short_is_refused)
{
    static const char WHOLE[] = "3 1\n((('A a':1.5,\"B\":2[x])95:0.5:1,C:3))";
    for (int length = 0; length < (int)strlen(WHOLE); length++) {
        assert_contains(reading_of(text_of("%.*s", length, WHOLE), NULL), "invalid (tree)");
    }
}

Test(nexus, every_way_of_saving_two_trees_gives_their_nodes)
{
    static const char *const FORMS[] = {
        "(A_a:1,'B''s':2);\r\n[next] ('B''s':3,'A a':4)",
        "#NEXUS\nbegin trees; tree one=(A_a:1,'B''s':2); tree 'a = (b;' = [&U] ((B's:3,A_a:4)); end;",
        "#nexus\n[written; today]\nBEGIN TAXA;\n TAXLABELS 'B''s' A_a;\nEND;\nBEGIN TREES;\n TRANSLATE\n"
        "  1\tA_a,\n  2\t'B''s'\n ;\n TREE * UNTITLED = [&R] (1:1,2:2);\n UTREE u = (2:3,1:4);\nEND;\n",
        "#NEXUS\nBegin trees;\nTranslate x A_a, y \"B's\",;\n"
        "tree STATE_0 [&lnP=-1,x={1,2}] = [&R] (x[&r=1]:[&s=2]1,y:2):0.0;\ntree STATE_9 = (y:3,A_a:4);\n",
        "#NEXUS\nbegin taxa; taxlabels A_a 'B''s'; end; begin data; matrix tree ACGT 5' AC\n'x;y' (AC)T; "
        "end;\n"
        "begin trees; title t; link taxa = x; tree a = (1:1,2:2); endblock;\n"
        "begin trees; translate 1 B's, 2 A a; tree b = (1:3,2:4); end; begin figtree; tree z = 1; end;",
        "#NEXUS\nbegin taxa; taxlabels A_a 'B''s'; end;\n"
        "begin trees; translate 1 B's, 2 A_a; tree a = (2:1,1:2); end; begin trees; tree b = (2:3,1:4); end;",
    };
    for (size_t i = 0; i < COUNT_OF(FORMS); i++) {
        assert_text(reading_of(FORMS[i], NULL), "A_a<0:1 B's<0:2 <3:0 B's<3:3 A_a<3:4 ");
    }
    assert_text(reading_of("#NEXUS begin trees; translate 1 A, 2 B; tree t = ((1:1)2:1,2:2); end;", NULL),
                "2<0:1 A<1:1 B<0:2 ");
    assert_text(reading_of("#NEXUS begin taxa; taxlabels 2 1; end; begin trees; tree t = (1:1,2:2);", NULL),
                "1<0:1 2<0:2 ");
}

Test(nexus, a_fault_is_refused_with_its_position)
{
    static const char *const CASES[][2] = {
        {"", "invalid (tree) tree: the NEXUS file has no TREES block with a tree"},
        {"tree t = (A:1,B:1);\ntree u = (A:1,B", "line 4, column 16: the tree ends with a '(' still open"},
        {"tree t = (A:1,B:1);\ntree u", "a tree is given as TREE name = (...);"},
        {"tree t (A:1,B:1);", "a tree is given as"},
        {"tree t = (A:1,B:1);\n(A:1,B:1);", "line 4, column 1: \"(A:1\" is no command"},
        {"translate 1 A\n2 B;", "a ',' or ';' must follow \"A\", not '2'"},
        {"translate 1 A, 2;", "TRANSLATE needs a name here, not ';'"},
        {"translate 1 A, 1 B;", "TRANSLATE has \"1\" twice"},
        {"translate 1 A, 2 A; tree t = (1:1,2:1);", "two tips are named \"A\""},
        {"translate 1 M\xFCller;", "not UTF-8"},
        {"tree t [&R = (A:1,B:1);", "has no ']'"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_contains(reading_of(text_of("#NEXUS\nbegin trees;\n%s", CASES[i][0]), NULL), CASES[i][1]);
    }
}

Test(species, each_tree_has_its_own_clade)
{
    static const char TREES[] = "((G_a:1,G_b:1)H:1,C:2); (C:1,(G_b:1,G_a:1):1)G;";
    assert_text(reading_of(TREES, "X G\nY C"), "X@2-4 X@6-10 Y@4-5 Y@6-7 ");
    assert_contains(reading_of(TREES, "X H"), "one of the trees has no clade, tip or genus \"H\"");
}

Test(species, a_clade_is_a_label_else_a_part_of_one_else_a_genus)
{
    static const char TREE[] =
        "((Aus_a:1,(Bus_a:1,'Aus b':1)'90:g__Aus; s__Aus_b':1)'90:Cus;Dus;Dus':1,Cus:1,Eus_a:1,Eusx_a:1);";
    assert_text(reading_of(TREE, "V g__Aus\nW,s  Aus b\nX Cus\nY Dus"), "V@4-6 W@4-6 X@6-7 Y@2-6 ");
    assert_text(reading_of(TREE, "X Aus\nY Eus\nZ\t90:g__Aus; s__Aus_b"), "X@2-6 Y@7-8 Z@4-6 ");
    assert_contains(reading_of(TREE, "X 90"), "more than one node");
}

Test(species, a_genus_is_found_at_any_depth)
{
    enum {
        DEPTH = 100
    };
    const char *ladder = "G0_b:1";
    for (int k = 0; k < DEPTH; k++) {
        ladder = text_of("(G%d_a:1,%s):1", k, ladder);
    }
    for (int k = 1; k < DEPTH; k++) {
        const char *const deepest = strstr(ladder, "G0_b");
        const char *const tree = text_of("%.*sG%d%s", (int)(deepest - ladder), ladder, k, deepest + 2);
        assert_text(reading_of(tree, text_of("X G%d", k)),
                    text_of("X@%d-%d ", 2 * (DEPTH - k) - 1, 2 * DEPTH + 1));
    }
}

Test(species, every_way_of_saving_a_list_gives_its_clades)
{
    static const char *const FORMS[] = {
        "Pan t,Great apes\nHomo n,Homo_sapiens\n",
        "Pan t\tGreat_apes\t\t\n\n \n\t\nHomo n ; Homo sapiens",
        "\xEF\xBB\xBFsep=;\r\n\"Pan t\";\"Great apes\";;\r\n;;\r\n;Homo n;Homo sapiens\r\n",
        "  \"Pan t\"   Great_apes\r\"Homo n\" \"Homo sapiens\"  \r",
        "# it's a \"comment\n'Pan t','Great apes'\n  #Pan u,C\n'Homo n' 'Homo sapiens'\n",
        "Pan t\u00A0,Great\u00A0apes\nHomo n,\u00A0Homo sapiens\n",
        "\"Pan t\", \"Great apes\"\nHomo n,\tHomo sapiens\n",
        "\"Pan t\" ;'Great apes'\n\u00A0'Homo n',,\"Homo sapiens\",\n",
    };
    for (size_t i = 0; i < COUNT_OF(FORMS); i++) {
        assert_text(reading_of(APES, FORMS[i]), "Pan t@2-4 Homo n@3-4 ");
    }
    assert_text(reading_of(APES, "\"X \"\"y\"\", 1758\",C\nFlat C"), "X \"y\", 1758@8-9 Flat@8-9 ");
    assert_text(reading_of(APES, "'Ca. X' y,C\n5\" y, 1758\tC"), "'Ca. X' y@8-9 5\" y, 1758@8-9 ");
    assert_contains(reading_of(APES, text_of("X%5000s", "C")), "too_large (species) species: line 1");
}

Test(species, a_fault_is_refused_with_its_line)
{
    static const char *const CASES[][2] = {
        {"\n\n", "lists no species"},
        {"name,clade\nX,C", "a list has no header, and a table's first row has a column headed species"},
        {"X C\nY great_apes",
         "invalid (species) species: line 2: the tree has no clade, tip or genus \"great_apes\""},
        {"X C\nY X", "line 2: the tree has no clade"},
        {"X C\u200B", "genus \"C<U+200B ZERO WIDTH SPACE>\""},
        {"X C\nM\xFCller C", "line 2: \"M?ller\" has byte 0xFC (not UTF-8)"},
        {"Pan\u00A0paniscus,C", "is already a tip"},
        {"X\x1A C", "cannot hold U+001A"},
        {"X 9", "more than one node"},
        {"X Flat", "no length"},
        {"X A", "no length"},
        {"X C\nY", "line 2: \"Y\" has no clade"},
        {"Pan t Great_apes", "holds a space in double quotes"},
        {"X,C,D", "3 fields"},
        {"\"X,C", "not closed"},
        {"\"Ca. X\" y,C", "line 1: a quote is not closed at the end of its field"},
        {"X C\nHomo_sapiens C", "line 2: \"Homo_sapiens\" is already a tip"},
        {"X_y C\nZ C\nX y,D", "line 3: \"X y\" is also on line 1"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_contains(reading_of(APES, CASES[i][0]), CASES[i][1]);
    }
}

Test(species, a_zero_byte_is_refused_by_name)
{
    static const char LIST[] = "X C\nY\0,C";
    phylogeny tree;
    failure why = {0};
    const phylogeny_files files = {&(source_location){.text = APES, .length = strlen(APES)},
                                   .species = &(source_location){.text = LIST, .length = sizeof LIST - 1}};
    cr_assert_not(phylogeny_read(&tree, &files, &why));
    assert_contains(why.detail, "line 2: text cannot hold U+0000");
    phylogeny_free(&tree);
}
