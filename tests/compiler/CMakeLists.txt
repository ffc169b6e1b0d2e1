include(Lit)
culvert_lit_test(compiler)
