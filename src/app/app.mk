# The self-test finds its workload's functions by name, also in a stripped auxtop.
LIBS += -Wl,--dynamic-list=src/app/doctor/timed_call.exports
