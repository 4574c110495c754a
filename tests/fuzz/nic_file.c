/* Any bytes, read as a NIC file, give a usable file or a message that names a line. */
#include "nic-config/nic_file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/check.h"
#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static struct nic_file file;
	struct error error;
	char *text = NULL;

	if (text_decode("f", bytes, size, &text, &error) < 0 ||
	    nic_file_parse(&file, "f", text, &error) < 0) {
		ASSERT(!strncmp(error.text, "f:", 2) && isdigit((unsigned char)error.text[2]));
	} else {
		ASSERT(file.shards >= 1 && file.shards <= NIC_MAX_SHARDS);
		ASSERT(CPU_COUNT(&file.control_cores) > 0);
		nic_file_for_each_device(&file, port, device)
			ASSERT(*device->name && !strchr(device->name, ',') && port->address.ip);
	}
	free(text);
	return 0;
}
