// SPDX-License-Identifier: GPL-2.0-or-later
// The stand-in for MetaX's kernel module: the device nodes of eight GPUs, which keep it in use while they are open.
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>

#define GPUS 8
#define NODES (1 + 2 * GPUS)

static int pri_mem_sz = 4;
module_param(pri_mem_sz, int, 0444);

static const struct file_operations operations = { .owner = THIS_MODULE };
static struct miscdevice nodes[NODES];
static char names[NODES][16], paths[NODES][24];

static void remove_nodes(int count)
{
	while (count--)
		misc_deregister(&nodes[count]);
}

static int __init metax_init(void)
{
	int i, error;

	if (pri_mem_sz < 0 || pri_mem_sz > 36)
		return -EINVAL;
	for (i = 0; i < NODES; i++) {
		snprintf(names[i], sizeof(names[i]), "metax%d", i);
		if (i == 0)
			snprintf(paths[i], sizeof(paths[i]), "mxcd");
		else if (i <= GPUS)
			snprintf(paths[i], sizeof(paths[i]), "dri/card%d", i);
		else
			snprintf(paths[i], sizeof(paths[i]), "dri/renderD%d", 127 + i - GPUS);
		nodes[i].minor = MISC_DYNAMIC_MINOR;
		nodes[i].name = names[i];
		nodes[i].nodename = paths[i];
		nodes[i].fops = &operations;
		error = misc_register(&nodes[i]);
		if (error) {
			remove_nodes(i);
			return error;
		}
	}
	return 0;
}

static void __exit metax_exit(void)
{
	remove_nodes(NODES);
}

module_init(metax_init);
module_exit(metax_exit);
MODULE_VERSION(VERSION);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Lab stand-in");
// QEMU's test device, so that udev loads this at boot as it does the real one.
MODULE_ALIAS("pci:v00001B36d00000005sv*sd*bc*sc*i*");
