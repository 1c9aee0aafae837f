/* Made by measure_v8.py. */
{10, 2, {
    {
        [V8_SHARED_LITERAL_ID] = 52,
        [V8_SCRIPT_ID] = 64,
        [V8_SCRIPT_FIRST_LINE] = 24,
        [V8_BYTECODE_POSITIONS] = 32,
        [V8_CODE_DEOPTIMIZATION] = 16,
        [V8_CODE_POSITIONS] = 24,
        [V8_INDEX_SHARED] = 6,
        [V8_INDEX_LITERALS] = 2,
        [V8_INDEX_INLININGS] = 7,
    }, {
        "bbbbbcdeffgcbcbbbbbceecccdcccbbbcdddecceeceedeedddeeeeefcddddddddddddd"
        "dddddddddddccccbbbcccffefgfdefffgeeffddddddddccccbeebcebedecddddbbbdcc"
        "ccccccccccccccccccccecddfcbbbbcbbcefeebccbbbbbbbbbbbbbbbbb",
        "bbbbbdfhjhjdbdbbbbbdhhdddfdddbbbcfffhddhhdhhehhfffhhhhhidfffffffffffff"
        "fffffffffffddddbbbdddjjhjljfhjjhjggjjffffffffddddbggbdgbgfgdffffbbbfdd"
        "ddddddddddddddddddddhdffjdbbbbdbbdhjhhbddbbbbbbbbbbbbbbbbb",
        "bbbbbfjnrlpfbfbbbbbfnnfffjfffbbbcjjjnffnnfnngnnjjjnnnnnofjjjjjjjjjjjjj"
        "jjjjjjjjjjjffffbbbfffrrnrvrjnrrlpkkrrjjjjjjjjffffbkkbfkbkjkfjjjjbbbjff"
        "ffffffffffffffffffffnfjjrfbbbbfbbfnrnnbffbbbbbbbbbbbbbbbbb",
    },
}},
{11, 3, {
    {
        [V8_SHARED_LITERAL_ID] = 52,
        [V8_SCRIPT_ID] = 64,
        [V8_SCRIPT_FIRST_LINE] = 24,
        [V8_BYTECODE_POSITIONS] = 32,
        [V8_CODE_DEOPTIMIZATION] = 16,
        [V8_CODE_POSITIONS] = 24,
        [V8_CODE_START] = 40,
        [V8_CODE_FLAGS] = 48,
        [V8_CODE_SIZE] = 56,
    }, {
        "bbbbbcdeffgcbcbbbbbceecccdcccbbbcdddecceeceedeedddeeefefdddddddddddddd"
        "ddddddddddccccbbbccceffefgfdefffgeeffddddddddccccbfebcebedecddddbbbecc"
        "ccccccccccccccccccccecddfcbbbbcbbcefeebccbbbbbbbbbbbbbbbbb",
        "bbbbbdfhjhjdbdbbbbbdhhdddfdddbbbcfffhddhhdhhehhfffhhhihiffffffffffffff"
        "ffffffffffddddbbbdddhjjhjljfhjjhjggjjffffffffddddbhgbdgbgfgdffffbbbhdd"
        "ddddddddddddddddddddhdffjdbbbbdbbdhjhhbddbbbbbbbbbbbbbbbbb",
        "bbbbbfjnrlpfbfbbbbbfnnfffjfffbbbcjjjnffnnfnngnnjjjnnnonojjjjjjjjjjjjjj"
        "jjjjjjjjjjffffbbbfffnrrnrvrjnrrlpkkrrjjjjjjjjffffblkbfkbkjkfjjjjbbbnff"
        "ffffffffffffffffffffnfjjrfbbbbfbbfnrnnbffbbbbbbbbbbbbbbbbb",
    },
}},
{12, 4, {
    {
        [V8_SHARED_LITERAL_ID] = 52,
        [V8_SCRIPT_ID] = 64,
        [V8_SCRIPT_FIRST_LINE] = 24,
        [V8_BYTECODE_POSITIONS] = 24,
        [V8_CODE_DEOPTIMIZATION] = 8,
        [V8_CODE_POSITIONS] = 16,
        [V8_CODE_START] = 40,
        [V8_FIRST_EXIT_MODE] = 15,
    }, {
        "bbbbbcdeffgcbcbbbbbceecccdcccbbbcdddececceeceedeedfddeeefefddddddddddd"
        "dddddddddddddccccbbbccceffefgfdefffgeeffdddddddddbcccbbfebcebedecddddb"
        "bbeccccccccccccccccccccccecddfcbbbbcbbcefeebccbbbbbbbbbbbbbbbbb",
        "bbbbbdfhjhjdbdbbbbbdhhdddfdddbbbcfffhdhddhhdhhehhfjffhhhihifffffffffff"
        "fffffffffffffddddbbbdddhjjhjljfhjjhjggjjfffffffffbdddbbhgbdgbgfgdffffb"
        "bbhddddddddddddddddddddddhdffjdbbbbdbbdhjhhbddbbbbbbbbbbbbbbbbb",
        "bbbbbfjnrlpfbfbbbbbfnnfffjfffbbbcjjjnfnffnnfnngnnjrjjnnnonojjjjjjjjjjj"
        "jjjjjjjjjjjjjffffbbbfffnrrnrvrjnrrlpkkrrjjjjjjjjjbfffbblkbfkbkjkfjjjjb"
        "bbnffffffffffffffffffffffnfjjrfbbbbfbbfnrnnbffbbbbbbbbbbbbbbbbb",
    },
}},
{13, 6, {
    {
        [V8_SHARED_LITERAL_ID] = 60,
        [V8_SCRIPT_ID] = 64,
        [V8_SCRIPT_FIRST_LINE] = 24,
        [V8_BYTECODE_POSITIONS] = 24,
        [V8_CODE_DEOPTIMIZATION] = 8,
        [V8_CODE_POSITIONS] = 16,
        [V8_CODE_START] = 40,
        [V8_FIRST_EXIT_MODE] = 17,
    }, {
        "bbbbbcdeffgcbcbbbbbceeeccccdcccbbbcdddececceeeceeedeedfddeeefefddddddd"
        "dddddddddddddddddccccbbcccceffefgfdefffgeeffdddddddddbcccbbfebcebedecd"
        "dddbbbeccccccccccecccccccccccceecdfcbbbbcbbcefeebccbbbbbbbbbbbbbbbbb",
        "bbbbbdfhjhjdbdbbbbbdhhhddddfdddbbbcfffhdhddhhhdhhhehhfjffhhhihifffffff"
        "fffffffffffffffffddddbbddddhjjhjljfhjjhjggjjfffffffffbdddbbhgbdgbgfgdf"
        "fffbbbhddddddddddhddddddddddddhhdfjdbbbbdbbdhjhhbddbbbbbbbbbbbbbbbbb",
        "bbbbbfjnrlpfbfbbbbbfnnnffffjfffbbbcjjjnfnffnnnfnnngnnjrjjnnnonojjjjjjj"
        "jjjjjjjjjjjjjjjjjffffbbffffnrrnrvrjnrrlpkkrrjjjjjjjjjbfffbblkbfkbkjkfj"
        "jjjbbbnffffffffffnffffffffffffnnfjrfbbbbfbbfnrnnbffbbbbbbbbbbbbbbbbb",
    },
}},
