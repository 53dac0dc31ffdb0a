# What is recorded on one machine can be read on it, and on one of another architecture.

guests test_stacks_unwind_there_and_here arm64/6.1
test_stacks_unwind_there_and_here() {
	guest <<-'END'
		auxtop record -q -e cpu-clock:u -F 200 --call-graph dwarf -o /out/ring -- shares 12
		auxtop export /out/ring --format folded -o /out/there
	END
	"$AUXTOP" export out/ring --format folded -o here
	assert_matches "$(<here)" '^shares;_start;.*;main;outer;seventy [0-9]+$'
	assert_matches "$(<here)" '^shares;_start;.*;main;outer;inner;twenty [0-9]+$'
	assert_equal "$(grep -c ';seventy ' here)" 1
	cmp here out/there
}
