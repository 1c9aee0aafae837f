#include "burn.h"
#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>

KEEP long native_step(long x)
{
    for (int i = 0; i < 2000; i++) {
        x = x * x + 1;
        __asm__ volatile("" : "+r"(x));
    }
    return x;
}

static KEEP void run_script(lua_State *lua, const char *text)
{
    if (luaL_loadstring(lua, text) || lua_pcall(lua, 0, 0, 0))
        exit(1);
}

static KEEP void interpreted(lua_State *lua)
{
    run_script(lua, "jit.off() local stop, x = os.clock() + 0.2, 0 "
                    "while os.clock() < stop do for i = 1, 1e5 do x = x + i end end jit.on()");
}

static KEEP void compiled(lua_State *lua)
{
    run_script(lua, "local stop, x = os.clock() + 0.2, 0 "
                    "while os.clock() < stop do for i = 1, 1e5 do x = x * 0.5 + i end end");
}

static KEEP void calling_c(lua_State *lua)
{
    run_script(lua, "local ffi = require 'ffi' ffi.cdef 'long native_step(long)' "
                    "local stop = os.clock() + 0.2 "
                    "while os.clock() < stop do for i = 1, 200 do ffi.C.native_step(i) end end");
}

int main(void)
{
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    interpreted(lua);
    compiled(lua);
    calling_c(lua);
    return 0;
}
