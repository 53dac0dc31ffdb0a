#include "symbols/jit_names.h"

#include <fnmatch.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"

/*
 * V8 writes "TAG:MARKER NAME", without the space. The marker is ~ for bytecode, ^ for baseline
 * code, + for Maglev and * for TurboFan, and a ' may follow. The tag depends on what caused the
 * compilation, so it too can differ between copies. Returns NULL for any other name.
 */
static const char *skip_v8_prefix(const char *name)
{
	static const char *const tags[] = { "JS:",   "LazyCompile:", "Function:",
					    "Eval:", "Script:",      "InterpretedFunction:" };

	for (size_t i = 0; i < COUNT_OF(tags); i++) {
		if (!text_starts(name, tags[i]))
			continue;
		name += strlen(tags[i]);
		if (*name == ':') /* a C++ scope */
			return NULL;
		return *name && strchr("~^+*", *name) ? name + 1 + (name[1] == '\'') : name;
	}
	return NULL;
}

char *jit_function_name(const char *name)
{
	/* The tiers of V8's WebAssembly compilers. */
	static const char *const suffixes[] = { "-liftoff", "-turbofan" };
	const char *rest = skip_v8_prefix(name);
	size_t length;

	if (!rest)
		return must_strdup(name);
	length = strlen(rest);
	for (size_t i = 0; i < COUNT_OF(suffixes); i++)
		if (strcmp(rest + sub_sat(length, strlen(suffixes[i])), suffixes[i]) == 0)
			return must_format("JS:%.*s", (int)(length - strlen(suffixes[i])), rest);
	return must_format("JS:%s", rest);
}

const struct jit_runtime *jit_runtime_of(const char *path)
{
	static const struct jit_runtime node = {
		"start node with --perf-basic-prof, and add --perf-prof for code and source lines",
		.buffers_dump = true
	};
	static const struct jit_runtime jvm = {
		.remedy = "run 'jcmd PID Compiler.perfmap' before the snapshot, or start java with "
			  "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit; whole stacks "
			  "also need -XX:+PreserveFramePointer"
	};
	static const struct jit_runtime python = {
		"start Python with -X perf, or set PYTHONPERFSUPPORT=1", .interprets = true
	};
	static const struct {
		const char *pattern;
		const struct jit_runtime *runtime;
	} files[] = {
		{ "node", &node },
		{ "node (deleted)", &node },
		{ "nodejs", &node },
		{ "libnode.so*", &node },
		{ "libjvm.so*", &jvm },
		{ "python3.1[2-9]*", &python },
		{ "libpython3.1[2-9]*", &python },
	};

	for (size_t i = 0; i < COUNT_OF(files); i++)
		if (fnmatch(files[i].pattern, basename(path), 0) == 0)
			return files[i].runtime;
	return NULL;
}

const struct interpreter *interpreter_named(const char *name)
{
	static const struct interpreter interpreters[] = {
		{ "Builtins_InterpreterEntryTrampoline", "JavaScript",
		  .remedy = "To name most of them, start node with --perf-basic-prof "
			    "--interpreted-frames-native-stack." },
		{ "Interpreter", "Java",
		  .remedy = "A method gets one when the JVM has compiled it, and 'jcmd PID "
			    "Compiler.perfmap' "
			    "has run since." },
		{ "_PyEval_EvalFrameDefault", "Python",
		  "To name them, start Python 3.12 or later with -X perf.", .has_no_jit = true },
	};

	for (size_t i = 0; name && i < COUNT_OF(interpreters); i++)
		if (strcmp(name, interpreters[i].function) == 0)
			return &interpreters[i];
	return NULL;
}

bool is_engine_stub(const char *name)
{
	/* V8's calling sequences, bytecode handlers and inline caches. */
	static const char *const builtins[] = { "CEntry_*",   "JS*Entry*",       "*ConstructStub*",
						"Call*",      "*Handler",        "*IC*",
						"*Baseline*", "Interpreter[!E]*" };
	/* How V8, HotSpot and CPython make other calls. */
	static const char *const prefixes[] = {
		"v8::internal::Builtin_HandleApiCall",
		"v8::internal::(anonymous namespace)::HandleApiCallHelper",
		"I2C/C2I adapters",
		"vtable chunks",
		"PyObject_Vectorcall",
		"_PyObject_MakeTpCall",
		"_PyEval_Vector",
		"_PyFunction_Vectorcall",
		"cfunction_vectorcall",
		"method_vectorcall",
	};

	if (!name)
		return false;
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (text_starts(name, prefixes[i]))
			return true;
	for (size_t i = 0; text_starts(name, "Builtins_") && i < COUNT_OF(builtins); i++)
		if (fnmatch(builtins[i], name + strlen("Builtins_"), 0) == 0)
			return true;
	return false;
}
