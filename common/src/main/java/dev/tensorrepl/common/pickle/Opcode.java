package dev.tensorrepl.common.pickle;

/** The opcodes of protocols 2 to 5, by Python's names. */
final class Opcode {
    static final int MARK = '(';
    static final int STOP = '.';
    static final int POP = '0';
    static final int POP_MARK = '1';
    static final int INT = 'I';
    static final int BININT = 'J';
    static final int BININT1 = 'K';
    static final int BININT2 = 'M';
    static final int NONE = 'N';
    static final int BINPERSID = 'Q';
    static final int REDUCE = 'R';
    static final int BINSTRING = 'T';
    static final int SHORT_BINSTRING = 'U';
    static final int BINUNICODE = 'X';
    static final int BINBYTES = 'B';
    static final int SHORT_BINBYTES = 'C';
    static final int BINFLOAT = 'G';
    static final int APPEND = 'a';
    static final int BUILD = 'b';
    static final int GLOBAL = 'c';
    static final int APPENDS = 'e';
    static final int BINGET = 'h';
    static final int INST = 'i';
    static final int LONG_BINGET = 'j';
    static final int OBJ = 'o';
    static final int BINPUT = 'q';
    static final int LONG_BINPUT = 'r';
    static final int SETITEM = 's';
    static final int TUPLE = 't';
    static final int SETITEMS = 'u';
    static final int EMPTY_DICT = '}';
    static final int EMPTY_LIST = ']';
    static final int EMPTY_TUPLE = ')';
    static final int PROTO = 0x80;
    static final int NEWOBJ = 0x81;
    static final int TUPLE1 = 0x85;
    static final int TUPLE2 = 0x86;
    static final int TUPLE3 = 0x87;
    static final int NEWTRUE = 0x88;
    static final int NEWFALSE = 0x89;
    static final int LONG1 = 0x8a;
    static final int LONG4 = 0x8b;
    static final int SHORT_BINUNICODE = 0x8c;
    static final int BINUNICODE8 = 0x8d;
    static final int BINBYTES8 = 0x8e;
    static final int EMPTY_SET = 0x8f;
    static final int ADDITEMS = 0x90;
    static final int FROZENSET = 0x91;
    static final int NEWOBJ_EX = 0x92;
    static final int STACK_GLOBAL = 0x93;
    static final int MEMOIZE = 0x94;
    static final int FRAME = 0x95;
    static final int BYTEARRAY8 = 0x96;

    private Opcode() {}

    /** The bytes of the number that follows an opcode. */
    static int numberBytes(int opcode) {
        return switch (opcode) {
            case PROTO, BININT1, BINGET, BINPUT, LONG1, SHORT_BINSTRING, SHORT_BINBYTES, SHORT_BINUNICODE -> 1;
            case BININT2 -> 2;
            case BININT, LONG_BINGET, LONG_BINPUT, LONG4, BINSTRING, BINBYTES, BINUNICODE -> 4;
            case BINFLOAT, FRAME, BINUNICODE8, BINBYTES8, BYTEARRAY8 -> 8;
            default -> 0;
        };
    }

    /** Whether that number counts bytes that follow it. */
    static boolean hasContent(int opcode) {
        return switch (opcode) {
            case LONG1,
                    LONG4,
                    SHORT_BINSTRING,
                    SHORT_BINBYTES,
                    SHORT_BINUNICODE,
                    BINSTRING,
                    BINBYTES,
                    BINUNICODE,
                    BINUNICODE8,
                    BINBYTES8,
                    BYTEARRAY8 -> true;
            default -> false;
        };
    }
}
