# Installing, and the Debian package.

PREFIX ?= /usr/local

install: all ## Copy both programs to $(DESTDIR)$(PREFIX)/bin
	install -D -m 755 -t "$(DESTDIR)$(PREFIX)/bin" $(BUILD)/picket $(BUILD)/picketd
