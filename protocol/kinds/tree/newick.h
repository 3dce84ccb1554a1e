/* Reads trees in Newick's notation. */
#pragma once

#include "protocol/kinds/tree/scanner.h"
#include "protocol/kinds/tree/tips.h"

/* Adds the tree whose '(' comes next. Reads its ';' too, which only the file's last may lack. */
bool newick_read_tree(scanner *text, tip_register *tips);

/* Adds all the trees of a Newick file. */
bool newick_read_file(scanner *text, tip_register *tips);
