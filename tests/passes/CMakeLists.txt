include(Lit)
culvert_lit_test(passes)
