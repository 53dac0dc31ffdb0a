# redis-tools has the server's binary, but unlike redis-server it starts no service.
TEST_PACKAGES += redis-tools golang-go
