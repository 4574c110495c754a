/* millrace(1). */
#include <string.h>

#include "app/cli/manuals.h"

static const char ending[] =
	".SH EXIT STATUS\n"
	"0 for success, 1 for a failure, and 2 for wrong arguments.\n"
	".SH FILES\n"
	"As the package lays them out. After meson install, all but the data are under its "
	"prefix.\n"
	".TP\n.I /etc/millrace/server.properties\nThe settings of the service.\n"
	".TP\n.I /var/lib/millrace\nIts data, unless the settings name other folders.\n"
	".TP\n.I /usr/share/millrace/profiles\nNIC files to start from.\n"
	".TP\n.I /usr/share/doc/millrace/README.md\nThe first page of the manual.\n"
	".SH SEE ALSO\n"
	".BR millrace\\-perf (1)\n";

/* Each line starts with a mark of no width, so that none is taken for a request. */
static void print_text(FILE *to, const char *before, const char *text, const char *after)
{
	fprintf(to, "%s\\&", before);
	for (; *text; text++) {
		if (*text == '\n') {
			fputs(text[1] == '\n' ? "\n.PP\n\\&" : "\n.br\n\\&", to);
			text += text[1] == '\n';
		} else if (*text == '\'') {
			fputs("\\(aq", to);
		} else if (*text == '-' || *text == '\\') {
			fputs(*text == '-' ? "\\-" : "\\e", to);
		} else {
			fputc(*text, to);
		}
	}
	fputs(after, to);
}

static void print_command(FILE *to, const struct command *command, const char *name)
{
	const struct command_option *option;

	print_text(to, ".SS ", name, manual_usage(command).text);
	print_text(to, "\n", command->summary, ".\n");
	if (command->description)
		print_text(to, ".PP\n", command->description, "\n");
	if (command->actions)
		return;
	/* The last option is --help. */
	for (size_t i = 0; command_option_at(command, i + 1); i++) {
		option = command_option_at(command, i);
		print_text(to, ".TP\n\\fB", manual_option_label(option).text, "\\fR\n");
		print_text(to, "", option->help, ".\n");
	}
	print_text(to, ".PP\nExample:\n.RS\n", command->example, "\n.RE\n");
}

void man_page_print(FILE *to, const struct command *root)
{
	fputs(".TH MILLRACE 1 \"\" \"Millrace " MILLRACE_VERSION "\"\n.ad l\n.nh\n", to);
	fprintf(to, ".SH NAME\n%s \\- %s\n", root->name, root->summary);
	fprintf(to, ".SH SYNOPSIS\n.B %s\n%s\n", root->name, manual_usage(root).text + 1);
	print_text(to, ".SH DESCRIPTION\n", root->description, "\n.SH COMMANDS\n");
	manual_walk(to, root, root->name, print_command);
	fputs(ending, to);
}
